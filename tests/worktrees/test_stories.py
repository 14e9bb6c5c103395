import pytest

from scripts.stories.story import Story


# Only the teams of one have their commands killed. With several, the threads would decide where a kill falls.
@pytest.mark.parametrize(("seed", "has_kills"), [(3, False), (7, False), (169, True), (304, True)])
def test_a_random_story_loses_and_misreports_no_work(box, seed, has_kills):
    Story(box, seed, has_kills).play()
