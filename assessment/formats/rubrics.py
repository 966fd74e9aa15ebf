"""Reading a rubric from a spreadsheet, and writing one that reads back unchanged.

In the grid layout, each level has one column, whose title is its name. In the listed layout, which Canvas and
`build_rubric_columns` write, a level's name, points and description each have a column.
"""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from assessment.formats.rubric_levels import (
    ParsedLevel,
    PointsMatch,
    find_points,
    infer_ascending_order,
    is_numbered_label,
)
from courses.tabular import Table, TableColumn, TableError, TableLimits, convert_rows_to_columns, read_table
from courses.tabular.cells import fold_to_alphanumeric
from courses.tabular.exceptions import format_value_list, quote_value
from courses.tabular.limits import MEGABYTE
from courses.tabular.writer import ColumnsByTitle

RUBRIC_FILE_LIMITS = TableLimits(
    max_size=2 * MEGABYTE,
    max_unpacked_size=20 * MEGABYTE,
    max_row_count=2_000,
    max_column_count=200,
    max_cell_count=200_000,
)
# Longer text beside a cell's points is a description, not the level's name.
_MAX_CELL_LABEL_LENGTH = 30
_RANGE_NOTICE = "A level with a range of points has the highest of that range."
_FIELDS = {
    "criterion": (
        *("criteria name", "criterion name", "criteria", "assessment criteria"),
        *("category", "dimension", "trait", "aspect"),
    ),
    "criterion description": ("criteria description",),
    "weight": ("weighting", "percent", "percentage"),
    "multiplier": (),
    "minimum comment length": (),
    "rubric name": (),
    "criteria enable range": (),
}
# These match titles that `fold_to_alphanumeric` has folded.
_LEVEL_PART_TITLE = re.compile(r"(?:level|rating)\d*(name|description|points)\d*")
_POINTS_TITLE = re.compile(r"(?:max|maximum|total|possible)?(?:points|pts|marks)(?:possible)?|max|outof")
_UNUSED_TITLE = re.compile(
    r"(?:your)?(?:score|mark|grade|total|comments?|feedback|notes?|remarks?)|id|number"
)
_TOTAL_TITLE = re.compile(r"(?:grand)?total(?:points|score|marks)?\d*")
_WEIGHT_IN_TITLE = re.compile(r"[(\[] ?(\d{1,3}(?:[.,]\d{1,2})?) ?(?:%|points|pts|marks) ?[)\]]$", re.I)


@dataclass
class ParsedCriterion:
    title: str
    levels: list[ParsedLevel]
    description: str = ""
    weight: float = 1.0
    min_comment_length: int = 0


@dataclass
class RubricFile:
    """`criteria` have their levels from the lowest to the highest. They are not validated."""

    criteria: list[ParsedCriterion] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def read_rubric(data: bytes | str, *, name: str) -> RubricFile:
    table = read_table(data, name=name, fields=_FIELDS, limits=RUBRIC_FILE_LIMITS, keep_other_columns=True)
    return _RubricReader(table).read()


def build_rubric_columns(criteria: Sequence[Mapping[str, Any]]) -> ColumnsByTitle:
    """Return the listed layout of `criteria`, which are in the JSON form of `Rubric.criteria`."""
    level_count = max(len(criterion["levels"]) for criterion in criteria)
    header = ["Criterion", "Criterion description", "Multiplier", "Minimum comment length"]
    for number in range(1, level_count + 1):
        header += [f"Level {number} {part}" for part in ("name", "points", "description")]
    rows = []
    for criterion in criteria:
        row = [criterion[key] for key in ("title", "description", "weight", "min_comment_length")]
        row += [level[key] for level in criterion["levels"] for key in ("label", "points", "description")]
        rows.append(row + [None] * (len(header) - len(row)))
    return convert_rows_to_columns(header, rows)


class _RubricReader:
    def __init__(self, table: Table) -> None:
        self.table = table
        self.notices = list(table.notices)
        self.columns = dict(table.columns)
        field_titles = {column.title for column in table.columns.values()}
        # `read_table` leaves out empty columns, but a titled one may be a level without descriptions.
        columns = (
            table.other_columns.get(title) or TableColumn(title, [""], np.zeros(len(table), dtype=np.int32))
            for title in table.header
            if title not in field_titles
        )
        self.other_columns = [
            column for column in columns if any(column.values) or self._get_header_text(column)
        ]
        self.criteria_by_index: dict[int, ParsedCriterion] = {}

    def read(self) -> RubricFile:
        self._find_title_column()
        if level_columns := self._find_listed_columns():
            self._read_listed_rows(level_columns)
        else:
            self._read_grid_rows()
        criteria = list(self.criteria_by_index.values())
        if not any(criterion.levels for criterion in criteria):
            cause = "No levels were found. Put each criterion in a row, and each level in a column."
            raise TableError(self.table.name, cause)
        self._read_criterion_options()
        self._read_weights()
        return RubricFile(criteria, list(dict.fromkeys(self.notices)))

    def _get_header_text(self, column: TableColumn) -> str:
        """Undo the titles that `read_table` gives to untitled columns and to repeated ones."""
        if column.title == f"Column {self.table.header.index(column.title) + 1}":
            return ""
        base_title = re.sub(r" \(\d+\)$", "", column.title)
        return base_title if base_title in self.table.header else column.title

    def _get_header_key(self, column: TableColumn) -> str:
        return fold_to_alphanumeric(self._get_header_text(column))

    def _get_cell(self, column: TableColumn | None, index: int) -> str:
        return column.values[column.codes[index]].replace("\r\n", "\n") if column else ""

    def _get_number(self, column: TableColumn | None, index: int) -> float | None:
        if column is None:
            return None
        # Only this row, because the column may also have a row such as "Total: 20".
        text = self._get_cell(column, index).strip("%x× ")
        texts = [text if code == column.codes[index] else "" for code in range(len(column.values))]
        number = float(self.table.get_numbers(replace(column, values=texts))[index])
        return None if math.isnan(number) else number

    def _find_title_column(self) -> None:
        if "criterion" in self.columns:
            return
        for position, column in enumerate(self.other_columns):
            # A column of row numbers may come first.
            if any(character.isalpha() for value in column.values for character in value):
                self.columns["criterion"], self.other_columns = column, self.other_columns[position + 1 :]
                return
        raise TableError(self.table.name, "No column has the criteria. Give it the title 'Criterion'.")

    def _find_listed_columns(self) -> list[dict[str, TableColumn]]:
        """Return each level's columns by part, or nothing if the table is a grid."""
        keys = [self._get_header_key(column) for column in self.other_columns]
        is_row_per_level = bool({"level", "rating"} & set(keys) and {"description", "points"} & set(keys))
        is_row_per_level &= "" not in keys and len(set(keys)) == len(keys)
        short_parts = {"level": "name", "rating": "name", "description": "description", "points": "points"}
        groups: dict[int, dict[str, TableColumn]] = defaultdict(dict)
        unused_columns = []
        for column, key in zip(self.other_columns, keys, strict=True):
            if match := _LEVEL_PART_TITLE.fullmatch(key):
                # The level's number is in the title, or in the suffix of a repeated title.
                number = re.search(r"\d{1,3}", column.title)
                groups[int(number[0]) if number else 1][match[1]] = column
            elif key in short_parts and (is_row_per_level or (key == "points" and groups)):
                groups[1].setdefault(short_parts[key], column)
            else:
                unused_columns.append(column)
        if not any("name" in group for group in groups.values()):
            return []
        self._report_unused_columns(unused_columns)
        return [groups[number] for number in sorted(groups)]

    def _read_listed_rows(self, level_columns: list[dict[str, TableColumn]]) -> None:
        rubric_names = self.table.get_texts("rubric name")
        first_name = current_name = rubric_names[0]
        criterion = None
        for index in range(len(self.table)):
            current_name = rubric_names[index] or current_name
            if fold_to_alphanumeric(current_name) != fold_to_alphanumeric(first_name):
                self.notices.append(f"Only the first rubric, {quote_value(first_name)}, was read.")
                continue
            levels = [
                ParsedLevel(
                    self._get_cell(columns.get("name"), index),
                    self._get_cell(columns.get("description"), index),
                    self._get_number(columns.get("points"), index),
                )
                for columns in level_columns
            ]
            levels = [level for level in levels if level != ParsedLevel("")]
            title = self._get_cell(self.columns["criterion"], index)
            if criterion and len(level_columns) == 1 and title in ("", criterion.title):
                criterion.levels += levels
            else:
                criterion = self._add_criterion(index, title, levels) or criterion
        # Numbered columns, as in "Level 1 name", state the order themselves.
        is_numbered = any(
            re.search(r"\d", self._get_header_key(column)) for column in level_columns[0].values()
        )
        self._sort_levels(is_ascending=True if is_numbered else None)

    def _find_grid_columns(self) -> tuple[list[TableColumn], list[TableColumn]]:
        """Return the levels' columns, and a column of points for each level or for none."""
        level_columns, points_columns, unused_columns = [], [], []
        for column in self.other_columns:
            key = self._get_header_key(column)
            if _POINTS_TITLE.fullmatch(key):
                points_columns += [column] if any(column.values) else []
            elif key == "description":
                self.columns.setdefault("criterion description", column)
            elif _UNUSED_TITLE.fullmatch(key):
                unused_columns.append(column)
            else:
                level_columns.append(column)
        if len(points_columns) != len(level_columns):
            if points_columns and "weight" not in self.columns:
                self.columns["maximum"] = points_columns.pop()
            unused_columns, points_columns = unused_columns + points_columns, []
        # Where most headers have points, one without them is not a level.
        plain_titles = {
            column.title
            for column in level_columns
            if not find_points([self._get_header_text(column)], is_header=True)
        }
        if not points_columns and 2 * len(plain_titles) < len(level_columns):
            unused_columns += [column for column in level_columns if column.title in plain_titles]
            level_columns = [column for column in level_columns if column.title not in plain_titles]
        self._report_unused_columns(unused_columns)
        return level_columns, points_columns

    def _read_header_levels(self, level_columns: Sequence[TableColumn]) -> list[ParsedLevel]:
        headers = [self._get_header_text(column) for column in level_columns]
        if matches := self._find_points(headers, is_header=True):
            return [
                ParsedLevel(match.remaining_text or header, points=match.points)
                for header, match in zip(headers, matches, strict=True)
            ]
        return [ParsedLevel(header) for header in headers]

    def _read_grid_rows(self) -> None:
        level_columns, points_columns = self._find_grid_columns()
        header_levels = self._read_header_levels(level_columns)
        criterion = None
        for index in range(len(self.table)):
            title = self._get_cell(self.columns["criterion"], index)
            cells = [self._get_cell(column, index) for column in level_columns]
            matches = self._find_points([cell for cell in cells if cell])
            is_points_row = not title or _POINTS_TITLE.fullmatch(fold_to_alphanumeric(title))
            if is_points_row and matches and not any(match.remaining_text for match in matches):
                # It belongs to the row above, which is a criterion or the header.
                previous_levels = criterion.levels if criterion else header_levels
                if len(previous_levels) != len(matches):
                    raise self.table.build_error(index, "Give points for each level of the row above.")
                for level, match in zip(previous_levels, matches, strict=True):
                    level.points = match.points
                continue
            levels = [
                replace(level, description=cell) for level, cell in zip(header_levels, cells, strict=True)
            ]
            for level, column in zip(levels, points_columns, strict=False):
                level.points = self._get_number(column, index)
            if matches and not points_columns:
                if levels[0].points is not None:
                    self.notices.append(
                        f"{quote_value(title)} has the points of its cells, not of the header."
                    )
                for level, match in zip(
                    [level for level in levels if level.description], matches, strict=True
                ):
                    _apply_cell_points(level, match)
            elif 2 * sum(bool(find_points([cell])) for cell in cells) > len(cells) and not matches:
                self.notices.append(f"Only some cells of {quote_value(title)} have points. None were read.")
            levels = self._drop_empty_levels(title, levels, cells, level_columns)
            criterion = self._add_criterion(index, title, levels) or criterion
        if "criterion" not in self.table and (corner := self._get_header_text(self.columns["criterion"])):
            self.notices.append(f"The row {quote_value(corner)} was read as the header, not as a criterion.")
        self._sort_levels(is_ascending=infer_ascending_order([level.label for level in header_levels]))

    def _drop_empty_levels(
        self, title: str, levels: list[ParsedLevel], cells: list[str], columns: list[TableColumn]
    ) -> list[ParsedLevel]:
        """An empty cell is no level, unless its whole column is empty: that level has no descriptions."""
        is_described = [any(column.values) for column in columns]
        if any(is_described) and not any(cells):
            return []
        kept_levels = [
            level
            for level, cell, has_text in zip(levels, cells, is_described, strict=True)
            if cell or not has_text
        ]
        if len(kept_levels) < len(levels) and not _TOTAL_TITLE.fullmatch(fold_to_alphanumeric(title)):
            self.notices.append(f"{quote_value(title)} has no level where its cell is empty.")
        return kept_levels

    def _find_points(self, texts: Sequence[str], *, is_header: bool = False) -> list[PointsMatch] | None:
        matches = find_points(texts, is_header=is_header)
        if matches and any(match.is_range for match in matches):
            self.notices.append(_RANGE_NOTICE)
        return matches

    def _add_criterion(self, index: int, title: str, levels: list[ParsedLevel]) -> ParsedCriterion | None:
        is_total = _TOTAL_TITLE.fullmatch(fold_to_alphanumeric(title)) and "multiplier" not in self.columns
        if is_total or not (title or levels):
            self.notices.append(f"Row {self.table.rows[index]} is not a criterion, and was left out.")
            return None
        if not title:
            raise self.table.build_error(index, "The criterion has no title.")
        if not levels and "multiplier" not in self.columns:
            self.notices.append(f"{quote_value(title)} has no levels, so it is a question with no score.")
        self.criteria_by_index[index] = ParsedCriterion(title, levels)
        return self.criteria_by_index[index]

    def _sort_levels(self, *, is_ascending: bool | None) -> None:
        """Sort by points or, without them, by `is_ascending` or else by the levels' names."""
        for criterion in self.criteria_by_index.values():
            levels = criterion.levels
            if all(level.points is not None for level in levels):
                levels.sort(key=lambda level: level.points or 0)
                continue
            labels = [level.label for level in levels]
            is_in_order = infer_ascending_order(labels) if is_ascending is None else is_ascending
            if is_in_order is None:
                self.notices.append(
                    "The file does not say which level is best, so its first was taken as the highest. "
                    "If that is wrong, reverse the levels."
                )
            if not is_in_order:
                levels.reverse()

    def _read_criterion_options(self) -> None:
        for index, criterion in self.criteria_by_index.items():
            criterion.description = self._get_cell(self.columns.get("criterion description"), index)
            length = self._get_number(self.columns.get("minimum comment length"), index) or 0.0
            if not length.is_integer():
                raise self.table.build_error(index, f"The minimum comment length {length:g} is not whole.")
            criterion.min_comment_length = int(length)
            if self._get_cell(self.columns.get("criteria enable range"), index).lower() == "true":
                self.notices.append(_RANGE_NOTICE)

    def _read_weights(self) -> None:
        if "multiplier" in self.columns:
            for index, criterion in self.criteria_by_index.items():
                multiplier = self._get_number(self.columns["multiplier"], index)
                criterion.weight = 1.0 if multiplier is None else multiplier
            return
        scored = {index: criterion for index, criterion in self.criteria_by_index.items() if criterion.levels}
        maxima = [criterion.levels[-1].points or 0 for criterion in scored.values()]
        # A number that states a criterion's worth already includes its points, unlike a multiplier.
        is_worth = True
        if (column := self.columns.get("weight")) and any(column.values):
            weights = [self._get_weight(column, index) for index in scored]
            if math.isclose(sum(weights), 1, abs_tol=0.011) and max(weights) < 1:
                weights = [round(100 * weight, 6) for weight in weights]
            is_percentage = math.isclose(sum(weights), 100, abs_tol=1.1) or "%" in "".join(column.values)
            is_worth = is_percentage or weights == maxima
        elif column := self.columns.get("maximum"):
            weights = [self._get_weight(column, index) for index in scored]
        else:
            weights = _extract_title_weights(list(scored.values()))
        for criterion, weight, maximum in zip(scored.values(), weights, maxima, strict=False):
            criterion.weight = round(weight / maximum, 6) if is_worth and maximum else weight

    def _get_weight(self, column: TableColumn, index: int) -> float:
        matches = find_points([self._get_cell(column, index).lstrip("_/ ")])
        weight = matches[0].points if matches else self._get_number(column, index)
        if weight is None:
            raise self.table.build_error(index, f"The column {quote_value(column.title)} has no number.")
        return weight

    def _report_unused_columns(self, columns: Sequence[TableColumn]) -> None:
        if titles := [column.title for column in columns if any(column.values)]:
            self.notices.append(f"These columns were not read: {format_value_list(titles)}.")


def _apply_cell_points(level: ParsedLevel, match: PointsMatch) -> None:
    """Move the points out of the description. Under a generic header, the cell also has the level's name."""
    level.points, level.description = match.points, match.remaining_text
    first_line, _separator, other_lines = match.after.partition("\n")
    label, description = (match.before, match.after) if match.before else (first_line.strip(), other_lines)
    is_generic = fold_to_alphanumeric(level.label) in ("", "rating", "ratings", "level", "levels")
    if (is_generic or is_numbered_label(level.label)) and 0 < len(label) <= _MAX_CELL_LABEL_LENGTH:
        level.label, level.description = label, description.strip()
    elif is_generic:
        level.label = f"{match.points:g}"


def _extract_title_weights(criteria: Sequence[ParsedCriterion]) -> list[float]:
    """If every title ends in a weight, as in "Thesis (30%)", remove the weights and return them."""
    matches = [match for criterion in criteria if (match := _WEIGHT_IN_TITLE.search(criterion.title))]
    if len(matches) < len(criteria):
        return []
    for criterion, match in zip(criteria, matches, strict=True):
        criterion.title = criterion.title[: match.start()].strip()
    return [float(match[1].replace(",", ".")) for match in matches]
