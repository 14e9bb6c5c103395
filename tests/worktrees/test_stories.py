import pytest

from scripts.stories.story import Story


# None of these kills a team of several while its threads make or remove worktrees, so each plays the same every time.
@pytest.mark.parametrize("seed", [3, 7, 13])
def test_a_random_story_loses_and_misreports_no_work(box, seed):
    Story(box, seed).play()
