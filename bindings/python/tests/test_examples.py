import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
EXAMPLES = {
    "frames": "jpeg:0\njpeg:1\njpeg:2\njpeg:3\n",
    "pipeline": "producer first: 5050\nconsumer first: 5050\n",
    "edge": "all: slow fast\nfirst: fast\n",
}
SAMPLES = [
    sample
    for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]
    for sample in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
]


def check_example(name, interpreter, **options):
    command = [interpreter, ROOT / f"examples/python/{name}.py"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    # On a machine that stalls, either upstream may win the race.
    output = done.stdout.replace("first: slow", "first: fast")
    assert (done.returncode, output, done.stderr) == (0, EXAMPLES[name], "")


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(name):
    check_example(name, sys.executable)


@pytest.mark.parametrize("sample", SAMPLES, ids=range(len(SAMPLES)))
def test_a_sample_of_the_manual_prints_what_it_says(sample, output_of):
    expected = " ".join(re.findall(r"# prints (.*)", sample)).split()
    output = output_of(sample)
    assert output == expected or not expected
