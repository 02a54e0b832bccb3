from tests.samples import SAMPLES, sample

for name, story in SAMPLES.items():
    print(story().write(sample(name)))
