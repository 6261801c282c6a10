"""Draws the README's picture from a real report:  .venv/bin/python docs/images/draw.py

Run scripts/test first, which builds podsim and installs Chromium and Playwright.
"""

import shutil
import subprocess
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

HERE = Path(__file__).resolve().parent
RUN = (
    "train --model llama-3-8b --seq 8192 --batch 64 --pod v5p-128 --mesh fsdp=16,tp=4 "
    "--fail link:2,3,0:+x"
)
# The summary, and under it the timeline beside the pod.
LAYOUT = """
nav, footer, .explanation, .controls, .remark, .command, .verdict, .columns, #summary h2,
section:not(#summary, #timeline, #pod) { display: none; }
main { display: grid; grid-template-columns: 7fr 4fr; gap: 0 12px; padding: 0 14px 14px; }
main > :not(#timeline, #pod) { grid-column: span 2; margin-bottom: 0; }
h1 { margin-top: 14px; }
section { margin: 12px 0 0; min-width: 0; }
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        report = Path(folder, "report.html")
        command = [str(HERE.parents[1] / "build/podsim"), *RUN.split(), "--report", str(report)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        browser = driver.chromium.launch(executable_path=shutil.which("chromium-headless-shell"))
        page = browser.new_page(viewport={"width": 1200, "height": 900})
        page.goto(report.as_uri())
        page.get_by_text("One trip").click()
        page.add_style_tag(content=LAYOUT)
        page.wait_for_timeout(500)
        page.locator("main").screenshot(path=HERE / "report.png")


if __name__ == "__main__":
    main()
