"""A visitor with no browser, over Streamlit's AppTest. Back, layout and styles need a browser."""

import html
import json
import re
from pathlib import Path
from unittest.mock import patch
from urllib.parse import parse_qs, parse_qsl, urlencode, urlsplit

import streamlit as st
from streamlit.testing.v1 import AppTest
from streamlit.util import calc_hash

from banditscope.dashboard import unpublished

_PATIENCE_SECONDS = 300  # a first run compiles
_AMENDMENT = re.compile(r'replaceState.*? \+ "\??([^"]*)"')


class Visitor:
    """`app` is the AppTest. After changing one of its widgets directly, call `run`."""

    def __init__(self, script):
        self.app = AppTest.from_file(script, default_timeout=_PATIENCE_SECONDS)
        self._downloads = {}

    def open(self, address):
        """Such as "/overview?demo=drift", in the same session."""
        parts = urlsplit(address)
        query = parse_qs(parts.query, keep_blank_values=True)
        self.app.query_params = {name: v[0] if len(v) == 1 else v for name, v in query.items()}
        self.app._page_hash = calc_hash(parts.path.strip("/") or "home")
        # To the server, an address for the page that it is on can only come from the history.
        with patch.object(unpublished, "went_back", return_value=True):
            return self.run()

    def go(self, title):
        """Switches page as the navigation does."""
        return self.open(title.lower().replace(" ", "-"))

    def run(self, widget_states=None):
        with patch.object(st, "download_button", wraps=st.download_button) as buttons:
            self.app._run(widget_states) if widget_states else self.app.run()
        self._downloads = {call.args[0]: call.args[1] for call in reversed(buttons.call_args_list)}
        assert not self.app.exception, self.app.exception[0].stack_trace
        for element in self.app.get("html"):
            if amended := _AMENDMENT.search(element.proto.body):
                self.app.query_params = dict(parse_qsl(amended[1], keep_blank_values=True))
        return self

    def run_on_a_restarted_server(self):
        """The tab sends its address and its widgets' values to a server that knows neither."""
        old, self.app = self.app, Visitor(self.app._script_path).app
        self.app.query_params = dict(old.query_params)
        self.app._page_hash = calc_hash(old.session_state.visit.page or "home")
        return self.run(old._tree.get_widget_states())

    def widget(self, label):
        found = [each for each in self._elements if getattr(each, "label", None) == label]
        assert found, f"no control is labelled {label!r}"
        return found[0]

    def set(self, label, value):
        self.widget(label).set_value(value)
        return self.run()

    def choose(self, label, option):
        """Picks the option of a list that is shown as `option`."""
        box, states = self.widget(label), self.app._tree.get_widget_states()
        assert option in box.options
        next(state for state in states.widgets if state.id == box.id).string_value = option
        return self.run(states)

    def click(self, label):
        button = self.widget(label)
        if button.type == "page_link":
            return self.open(f"/{button.proto.page}?{button.proto.query_string}")
        button.click()
        return self.run()

    def upload(self, *paths):
        files = [(Path(path).name, Path(path).read_bytes(), "text/plain") for path in paths]
        self.app.file_uploader[0].set_value(files)
        return self.run()

    def download(self, label):
        content = self._downloads[label]
        content = content() if callable(content) else content
        return content.encode() if isinstance(content, str) else content

    @property
    def _elements(self):
        return [*self.app.sidebar, *self.app.main]

    @property
    def text(self):
        """The page's sentences, headings, plain tables and labels, one element a line."""
        return "\n".join(filter(None, map(_text_of, self._elements)))

    @property
    def tables(self):
        return [grid.value for grid in self.app.dataframe]

    @property
    def charts(self):
        """Each chart's traces."""
        return [json.loads(chart.proto.spec)["data"] for chart in self.app.get("plotly_chart")]

    @property
    def address(self):
        return f"/{self.app.session_state.visit.page}?{urlencode(self.query)}"

    @property
    def query(self):
        return dict(self.app.query_params)


def _text_of(element):
    proto = getattr(element, "proto", None)
    if element.type == "html":
        bare = re.sub(
            r"<(style|script).*</(style|script)>|</?strong>", "", proto.body, flags=re.DOTALL
        )
        return html.unescape(re.sub(r"(<[^>]*>)+", "\t", bare)).strip()
    parts = (getattr(proto, name, "") for name in ("label", "body", "code_text"))
    return " ".join(part for part in parts if part) or getattr(element, "label", "")
