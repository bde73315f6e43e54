"""The demo: one test set on two versions of an agent, and what changed."""

from pathlib import Path

from turnproof.cli.run_reporting import watch
from turnproof.cli.screen import bold, say
from turnproof.cli.serving import on_a_terminal, serve_locally
from turnproof.cli.views import comparison_lines, print_run
from turnproof.workspace.results.comparing import compare_runs
from turnproof.workspace.running.planning import RunOptions, plan_run
from turnproof.workspace.setup.demo import DEMO_SET, demo_workspace


def run_demo(folder: Path) -> tuple[str, str]:
    """Runs it in a folder, and gives the ids of its two runs. On a terminal it ends in the web app."""
    ids: list[str] = []
    for version, story in ((1, "Testing a sample help-desk agent"), (2, "Testing it again, after an update")):
        say(*([""] if ids else []), bold(f"{version}. {story}"))
        with demo_workspace(folder, version) as workspace:
            plan = plan_run(workspace, folder / DEMO_SET, RunOptions(name=f"Help desk, version {version}"))
            ids.append((run := watch(workspace, plan, lines=False)).id)
            print_run(workspace, run, failures=5)
            if version == 2:
                say("", bold("3. What changed"), "", *comparison_lines(compare_runs(workspace, *ids)))
    say("", bold("Explore it"), *([f"  cd {folder}"] if folder != Path() else []))
    say(
        "  turnproof serve",
        "  turnproof runs",
        '  turnproof show last "Reset a password"',
        f"  turnproof run {DEMO_SET}",
    )
    if on_a_terminal():
        say("")
        with demo_workspace(folder, 2) as workspace:
            serve_locally(workspace, None, open_at=f"/runs/{ids[1]}")
    return ids[0], ids[1]
