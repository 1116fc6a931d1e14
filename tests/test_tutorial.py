import re
from pathlib import Path

import pytest


@pytest.mark.system
@pytest.mark.slow
def test_the_tutorial_works_command_by_command(tmp_path, run):
    page = (Path(__file__).parent.parent / "docs/tutorial.md").read_text()
    done = run(tmp_path, "bash", "-ec", "\n".join(re.findall(r"```bash\n(.*?)```", page, re.DOTALL)))
    assert re.findall(r"models: (\d) to train", done.stderr) == ["3", "2", "0"]
    assert "both options.clean=0.2" in (tmp_path / "my-study/reports/both/tables.md").read_text().replace("\\", "")
    assert re.fullmatch(r"The [a-z ]+\.", done.stdout.splitlines()[-1])
