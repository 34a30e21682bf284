"""What an audit found, read from its audit.json and places.csv, and how it is coloured."""

import csv
import json
from itertools import islice

import numpy as np

_ROWS_AT_ONCE = 2000  # about 10 ms of reading
_NUMBERS = ("x", "y", "z", "storey", "curious_s", "alert_s", "exposure")
_TEXTS = ("stance", "guard", "curious_guard", "alert_guard")
_PLACE = np.dtype([*((name, "f8") for name in _NUMBERS), *((name, "O") for name in _TEXTS)])

# As on the audit's page: from safe to dangerous, rising in lightness to read without colour vision.
_HEX = ("1d4a5e", "4f3a8f", "8c3a9b", "c8437f", "ee6a55", "fba43b", "f9e04c")
COLORS = np.array([list(bytes.fromhex(each)) for each in _HEX]) / 255
_SECONDS = ("never", "over 30 s", "10 to 30 s", "5 to 10 s", "2 to 5 s", "1 to 2 s", "under 1 s")
_RATES = ("none", "under 0.03", "0.03 to 0.1", "0.1 to 0.3", "0.3 to 1", "1 to 2", "over 2")
# By column: a title, its meaning, and the label of each colour.
LAYERS = {
    "curious_s": ("Time to curious", "How soon a guard can take any notice", _SECONDS),
    "alert_s": ("Time to alert", "How soon a guard can be alert", _SECONDS),
    "exposure": ("Exposure", "Meters of suspicion filled each second, over all guards", _RATES),
}


class Results:
    """`places` has a row for each place and stance. Lengths are in metres."""

    def __init__(self, summary, places):
        self.summary, self.places = summary, places
        self._last = None, None

    @classmethod
    def read(cls, folder):
        """A generator that returns the results. Each step is short, so the editor can go on."""
        summary, parts = json.loads((folder / "audit.json").read_text("utf-8")), []
        with (folder / "places.csv").open(encoding="utf-8", newline="") as file:
            rows = csv.DictReader(file)
            while part := [_place(each) for each in islice(rows, _ROWS_AT_ONCE)]:
                parts.append(np.array(part, _PLACE))
                yield
        return cls(summary, np.concatenate(parts))

    @property
    def guards(self):
        return [each["name"] for each in self.summary["guards"]]

    def shown(self, stance, storey):
        """The places of one stance on one storey, or on all if that is 0."""
        on_storey = (self.places["storey"] == storey) | (not storey)
        return self.places[(self.places["stance"] == stance) & on_storey]

    def under(self, point, stance, storey):
        """The place nearest to `point`, or None. A click on a roof means the floor below it."""
        if self._last[0] != (key := (tuple(point), stance, storey)):
            places = self.shown(stance, storey)
            offsets = np.subtract(point, feet_of(places))
            height = np.where(offsets[:, 2] > 0, 0.1, -2) * offsets[:, 2]
            gaps = np.hypot(offsets[:, 0], offsets[:, 1]) + height
            self._last = key, places[gaps.argmin()] if len(places) else None
        return self._last[1]

    def tiles(self, layer, stance, storey):
        """The corners (6 n, 3) of two triangles on each place, and each corner's sRGB colour."""
        places = self.shown(stance, storey)
        square = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, -1, 0), (1, 1, 0), (-1, 1, 0)])
        corners = feet_of(places)[:, None] + 0.47 * self.summary["spacing_m"] * square
        return corners.reshape(-1, 3), COLORS[_classes(places, layer)].repeat(6, axis=0)


def feet_of(places):
    return np.stack([places["x"], places["y"], places["z"]], axis=-1)


def _place(row):
    return (*(float(row[name] or "inf") for name in _NUMBERS), *(row[name] for name in _TEXTS))


def _classes(places, layer):
    values = places[layer]
    if layer == "exposure":
        return (values > 0) + np.digitize(values, (0.03, 0.1, 0.3, 1, 2))
    return 6 - np.digitize(values, (1, 2, 5, 10, 30, np.inf))
