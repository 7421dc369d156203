"""The dashboard's entry point: `streamlit run app.py`."""

import streamlit as st

from banditscope.dashboard.runtime import guards, housekeeping
from banditscope.dashboard.widgets import display, frame

# File, name in the navigation, and heading.
PAGES = (
    ("home", "Home", "Banditscope"),
    ("simulate", "Simulate", "Policy simulator"),
    ("plan", "Plan", "Plan a test"),
    ("upload", "Upload", "Upload a log"),
    ("overview", "Overview", "Overview"),
    ("paths", "Paths", "Belief paths"),
    ("distances", "Distances", "Distances between arms"),
    ("curves", "Curves", "Entropy and speed"),
    ("what_if", "What if", "What if"),
)


def main() -> None:
    headings = {title: heading for _, title, heading in PAGES}
    pages = [
        st.Page(
            f"pages/{file}.py", title=title, url_path=file.replace("_", "-"), default=file == "home"
        )
        for file, title, _ in PAGES
    ]
    page = st.navigation(pages, position="top")
    logo = str(display.ASSETS / "logo.svg")
    st.set_page_config(f"{page.title} · Banditscope", logo, layout="wide")
    st.logo(logo, size="large")
    frame.show(page, headings[page.title])


# With a callable, Streamlit ignores its own handling of `pages/`, which breaks deep links.
app = st.App(
    main,
    lifespan=housekeeping.lifespan,
    middleware=guards.MIDDLEWARE,
    on_script_error=frame.apologise,
)
