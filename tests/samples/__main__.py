from tests.samples import SAMPLES, STORY_ENDING, sample, stories

for name, story in SAMPLES.items():
    print(story().write(sample(name)))
STORY_ENDING.write_bytes(b"".join(stories.story_ending()))
print(STORY_ENDING)
