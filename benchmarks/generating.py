"""Times `turnproof generate`, without a judge, on small and large sources.

python -m benchmarks.generating [NAME...]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from tests.generate.documents import docx, paragraph, pdf, xlsx, zipped

FAQ = "## Who pays?\nWe do.\n"


def sentence(number):
    return f"Rule {number} says that staff of site {number % 97} send form {number * 7} in by Friday noon."


def prose(megabytes):
    sections = (
        f"## Part {n}\n{' '.join(map(sentence, range(n, n + 12)))}\n" for n in range(megabytes * 1150)
    )
    return (FAQ + "".join(sections)).encode()


def questions(number):
    return [(f"What does rule {n} say?", sentence(n)) for n in range(number)]


def phrases(number):
    head = "kind: AdaptiveDialog\nbeginDialog:\n  kind: OnRecognizedIntent\n  intent:\n    triggerQueries:\n"
    lines = ("".join(f"      - order part {t} in size {n}\n" for n in range(50)) for t in range(number // 50))
    return zipped({f"topics/T{index}.mcs.yml": head + each for index, each in enumerate(lines)})


def pages(number):
    sheets = ([sentence(page * 50 + line) for line in range(50)] for page in range(number))
    return pdf(["Q: Who pays?", "A: We do.", "Q: When?"], *sheets, compress=False)


SOURCES = {
    "small.md": lambda: FAQ.encode(),
    "prose-5MB.md": lambda: prose(5),
    "prose-50MB.md": lambda: prose(50),
    "faq-10000.md": lambda: "".join(f"## {q}\n{a}\n" for q, a in questions(10_000)).encode(),
    "faq-100000.md": lambda: "".join(f"## {q}\n{a}\n" for q, a in questions(100_000)).encode(),
    "faq-10000.xlsx": lambda: xlsx(FAQ=[("Question", "Answer"), *questions(10_000)]),
    "text-5MB.docx": lambda: docx(
        paragraph("Q: Who pays? A: We do."),
        *(paragraph(sentence(n) * 6, "Heading1" * (n == 0)) for n in range(12_000)),
    ),
    "pages-1200.pdf": lambda: pages(1200),
    "phrases-2000.zip": lambda: phrases(2000),
    "phrases-20000.zip": lambda: phrases(20_000),
}


def measure(name):
    with tempfile.TemporaryDirectory() as folder:
        size = Path(folder, name).write_bytes(SOURCES[name]())
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        started, peak, cpu = time.perf_counter(), 0, 0
        process = psutil.Popen([sys.executable, "-m", "turnproof", "generate", name], cwd=folder, **quiet)
        while process.poll() is None:
            peak, cpu = max(peak, process.memory_info().rss), sum(process.cpu_times()[:2])
            time.sleep(0.02)
        assert process.returncode == 0, f"{name}: generate failed"
        seconds = time.perf_counter() - started
        print(
            f"{name:20} {size / 1e6:5.1f} MB {seconds:5.1f} s {cpu:5.1f} s CPU {peak >> 20:5} MB", flush=True
        )


if __name__ == "__main__":
    for source in sys.argv[1:] or SOURCES:
        measure(source)
