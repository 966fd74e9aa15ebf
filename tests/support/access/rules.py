"""Sets of users, and constructors for the access rules."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

NOBODY = frozenset()
ADMIN = frozenset({"admin"})
INSTRUCTORS = ADMIN | {"instructor"}
STAFF = INSTRUCTORS | {"assistant"}
# An admin who is not a member of the course can write no staff review.
MARKERS = STAFF - ADMIN
AUTHOR, RATER = frozenset({"author"}), frozenset({"rater"})
LEARNERS = AUTHOR | RATER | {"classmate"}
MEMBERS = STAFF | LEARNERS
COURSE_CREATORS = INSTRUCTORS | {"outsider", "former_instructor"}
SIGNED_IN = MEMBERS | COURSE_CREATORS | {"withdrawn"}
ANYONE = SIGNED_IN | {"stranger", "deactivated_admin"}


@dataclass(frozen=True)
class AccessRule:
    """`allowed_users` may make this request. Every other user must be denied."""

    method: str
    route: str
    allowed_users: frozenset[str]
    # Space-separated: attributes of the course data in site.py, or "=text" for a literal.
    path_arguments: str = ""
    # The request data, or a function that builds it from the course data.
    data: dict | Callable | None = None
    # Users whose request must write something, which proves that the denied requests were valid.
    writers: frozenset[str] = NOBODY
    # The expected status, for a route that is authorized by a token or a signature.
    status: int | None = None
    # Whether `data` refers to objects of the course.
    has_object_ids: bool = False

    def __str__(self):
        return f"{self.method} {self.route} {self.path_arguments}".strip()


def allow_get(route, allowed_users, path_arguments="", data=None, **options):
    return [AccessRule("GET", route, allowed_users, path_arguments, data, **options)]


def allow_write(method, route, allowed_users, path_arguments="", data=None, **options):
    options.setdefault("writers", allowed_users)
    return [AccessRule(method, route, allowed_users, path_arguments, data, **options)]


allow_post, allow_put, allow_patch, allow_delete = (
    partial(allow_write, method) for method in ("POST", "PUT", "PATCH", "DELETE")
)


def allow_form(route, allowed_users, path_arguments="", data=None, **options):
    return [
        *allow_get(route, allowed_users, path_arguments),
        *allow_post(route, allowed_users, path_arguments, data, **options),
    ]
