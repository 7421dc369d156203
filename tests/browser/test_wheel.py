import subprocess
import sys
import zipfile
from pathlib import Path


def test_the_wheel_runs_from_any_folder_with_its_theme(fresh_server, new_tab, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=Path(__file__).parents[2], check=True, capture_output=True)
    installed = tmp_path / "site-packages"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(installed)
    # A mark that only the wheel's copy has, so that the checkout cannot stand in for it.
    home = installed / "banditscope" / "app" / "pages" / "home.py"
    home.write_text(home.read_text("utf-8") + 'st.text("From the wheel")\n', "utf-8")
    with fresh_server(env={"PYTHONPATH": str(installed)}) as server:
        tab = new_tab(server).open("/")
        assert "From the wheel" in tab.text
        assert "Deploy" not in tab.text
        assert tab.charts
        colour = tab.page.locator("h1").evaluate("heading => getComputedStyle(heading).color")
        assert colour == "rgb(29, 36, 51)"
