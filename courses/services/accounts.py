"""Creating and updating accounts. An e-mail address grants access only once single sign-on verifies it."""

import logging
from datetime import timedelta

from allauth.account.forms import default_token_generator
from allauth.account.models import EmailAddress
from allauth.account.utils import user_pk_to_url_str
from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.core.signing import BadSignature, TimestampSigner
from django.db import IntegrityError, transaction
from django.urls import reverse
from django.utils.translation import gettext as _

from courses.db.validation import set_validated_fields
from courses.exceptions import ACCOUNT_DEACTIVATED_MESSAGE, ActionError
from courses.messages.members import MEMBER_ONLY_INSTRUCTOR
from courses.models import Member, Role, User
from courses.models.accounts import MAX_ACCOUNT_NAME_LENGTH
from courses.selectors.accounts import get_account_values, get_profile_values
from courses.signals import account_reclaimed
from courses.utils.stored_messages import MessageError
from courses.utils.versions import check_version

logger = logging.getLogger(__name__)

FIRST_ADMIN_LINK_LIFETIME = timedelta(days=1)


class DuplicateEmailError(ActionError):
    def __init__(self) -> None:
        super().__init__(_("There is already an account with this e-mail address."))


def build_account(*, email: str, name: str, password: str | None) -> User:
    """Return an unsaved account. Password hashing is slow, so call this before acquiring any lock."""
    user = User()
    set_validated_fields(user, email=email.lower(), name=name)
    if password is not None:
        try:
            validate_password(password, user)
        except ValidationError as error:
            raise ActionError(" ".join(error.messages)) from error
    user.set_password(password)
    return user


def save_account(user: User) -> User:
    try:
        with transaction.atomic():
            user.save()
    except IntegrityError as error:
        raise DuplicateEmailError from error
    return user


def create_account(*, email: str, name: str, password: str | None, can_create_courses: bool = False) -> User:
    """With `password=None`, the user signs in through a password link, single sign-on or an LMS."""
    user = build_account(email=email, name=name, password=password)
    user.can_create_courses = can_create_courses
    return save_account(user)


@transaction.atomic
def rename_account(user: User, *, name: str, expected_version: str | None = None) -> None:
    """Change `User.name` only. Memberships keep their own names."""
    user.refresh_from_db(from_queryset=User.objects.select_for_update(no_key=True))
    if name != user.name:
        check_version(expected_version, get_profile_values(user))
    user.save(update_fields=set_validated_fields(user, name=name))


def change_password(user: User, *, password: str) -> None:
    """The new hash ends every session that does not call `update_session_auth_hash`."""
    user.set_password(password)
    user.save(update_fields=["password"])


@transaction.atomic
def update_account(
    user: User,
    *,
    actor: User,
    name: str,
    email: str,
    can_create_courses: bool,
    is_admin: bool,
    is_active: bool,
    expected_version: str | None = None,
) -> None:
    if not (is_admin and is_active):
        check_remaining_admin(user)
    user.refresh_from_db(from_queryset=User.objects.select_for_update(no_key=True))
    permissions = {"can_create_courses": can_create_courses, "is_admin": is_admin, "is_active": is_active}
    values = {"name": name, "email": email.lower(), **permissions}
    if values == get_account_values(user):
        return
    check_version(expected_version, get_account_values(user))
    if user.is_active and not is_active:
        memberships = user.memberships.active().filter(role=Role.INSTRUCTOR, course__archived_at=None)
        for member in memberships.select_related("course").order_by("course"):
            member.course.acquire_lock()
            check_remaining_instructor(member)
    changed_fields = set_validated_fields(user, **values)
    save_account(user)
    if "email" in changed_fields:
        # Single sign-on verified only the previous address.
        unlink_single_sign_on(user)
    logger.info("Account %s changed %s of account %s.", actor.pk, changed_fields, user.pk)


def unlink_single_sign_on(user: User) -> None:
    EmailAddress.objects.filter(user=user).delete()
    SocialAccount.objects.filter(user=user).delete()


def check_remaining_admin(user: User) -> None:
    """Call this in the transaction that demotes, deactivates or deletes `user`."""
    admins = User.objects.filter(is_admin=True, is_active=True).order_by("pk").select_for_update(no_key=True)
    if list(admins) == [user]:
        raise ActionError(_("This is the only admin. Make someone else an admin first."))


def check_remaining_instructor(member: Member) -> None:
    """Call this with the course locked, before `member` stops being an instructor who can sign in."""
    instructors = member.course.members.active().filter(role=Role.INSTRUCTOR, user__isnull=False)
    other_instructors = instructors.exclude(pk=member.pk).filter(user__is_active=True)
    if instructors.filter(pk=member.pk).exists() and not other_instructors.exists():
        raise MessageError(MEMBER_ONLY_INSTRUCTOR(course=member.course))


def build_first_admin_link() -> str | None:
    """Return the link that creates the first admin, or None if an admin exists."""
    if _has_admin():
        return None
    return settings.SITE_URL + reverse("first-admin", args=[_get_first_admin_signer().sign("admin")])


def is_first_admin_token(token: str) -> bool:
    try:
        _get_first_admin_signer().unsign(token, max_age=FIRST_ADMIN_LINK_LIFETIME)
    except BadSignature:
        return False
    return not _has_admin()


@transaction.atomic
def create_first_admin(user: User) -> None:
    if _has_admin():
        raise ActionError(_("This site already has an admin."))
    user.is_admin = user.can_create_courses = True
    save_account(user)


def build_password_link(user: User) -> str:
    """Return a single-use link that sets the password of `user`, valid for PASSWORD_RESET_TIMEOUT."""
    url_arguments = [user_pk_to_url_str(user), default_token_generator.make_token(user)]
    return settings.SITE_URL + reverse("account_reset_password_from_key", args=url_arguments)


def issue_password_link(user: User, *, actor: User) -> str:
    """Return a password link for the admin `actor` to pass on."""
    if not user.is_active:
        raise ActionError(_("Make this account active first."))
    logger.info("Account %s made a password link for account %s.", actor.pk, user.pk)
    return build_password_link(user)


def get_or_create_single_sign_on_account(email: str, *, name: str) -> User:
    if not email:
        raise ActionError(_("Your sign-on provider did not confirm an e-mail address for you. Ask an admin."))
    user = User.objects.select_for_update(no_key=True).filter(email__iexact=email).first()
    if user is None:
        user = create_account(
            email=email, name=(name.strip() or email)[:MAX_ACCOUNT_NAME_LENGTH], password=None
        )
    elif not user.is_active:
        raise ActionError(str(ACCOUNT_DEACTIVATED_MESSAGE))
    elif SocialAccount.objects.filter(user=user).exists():
        raise ActionError(_("Someone else has used single sign-on with this e-mail address. Ask an admin."))
    else:
        # The account's creator never verified the address. A new password hash also ends their sessions.
        user.set_unusable_password()
        user.save(update_fields=["password"])
        account_reclaimed.send(sender=User, user=user)
    EmailAddress.objects.update_or_create(user=user, email=email, defaults={"verified": True})
    return user


def _has_admin() -> bool:
    return User.objects.filter(is_admin=True).exists()


def _get_first_admin_signer() -> TimestampSigner:
    return TimestampSigner(salt="first-admin", sep=".")
