"""A searchable, sortable, paged table over a queryset."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django import forms
from django.core.paginator import Page, Paginator
from django.db.models import F, QuerySet
from django.http import HttpRequest

from courses.selectors.search import clean_search_text, filter_by_search

ROWS_PER_PAGE = 50


@dataclass(frozen=True)
class Listing:
    page: Page
    search: str
    # A key of `sorts`, with a leading "-" if descending.
    sort: str


class ListingForm(forms.Form):
    """The query parameters of a listing. It is always valid: an unusable value falls back to its default."""

    q = forms.Field(required=False)
    sort = forms.Field(required=False)
    # `Paginator.get_page` validates it.
    page = forms.Field(required=False)

    def __init__(self, data: Mapping[str, Any], *, sort_keys: Container[str], default_sort: str) -> None:
        super().__init__(data)
        self._sort_keys, self._default_sort = sort_keys, default_sort

    def clean_q(self) -> str:
        return clean_search_text(self.cleaned_data["q"] or "")

    def clean_sort(self) -> str:
        sort = self.cleaned_data["sort"] or ""
        return sort if sort.removeprefix("-") in self._sort_keys else self._default_sort


def build_listing(
    request: HttpRequest,
    rows: QuerySet[Any],
    *,
    search: Sequence[str] | Callable[[QuerySet[Any], str], QuerySet[Any]],
    sorts: Mapping[str, str],
    default: str,
) -> Listing:
    """`search` lists the searched fields, or filters `rows` by a text.

    `sorts` maps sort keys to fields, and `default` is a sort key.
    """
    form = ListingForm(request.GET, sort_keys=sorts, default_sort=default)
    form.full_clean()
    text, sort = form.cleaned_data["q"], form.cleaned_data["sort"]
    rows = search(rows, text) if callable(search) else filter_by_search(rows, text, search)
    field = F(sorts[sort.removeprefix("-")])
    order = field.desc(nulls_last=True) if sort.startswith("-") else field.asc(nulls_last=True)
    page = Paginator(rows.order_by(order, "pk"), ROWS_PER_PAGE).get_page(form.cleaned_data["page"])
    return Listing(page=page, search=text, sort=sort)
