"""Forms for signing in, passwords, profiles and account administration."""

from typing import Any

from allauth.account import forms as allauth
from django import forms
from django.contrib.auth.password_validation import validate_password
from django.utils.translation import gettext_lazy as _

from courses.forms.fields import VersionField
from courses.models import User
from courses.models.accounts import MAX_ACCOUNT_NAME_LENGTH
from courses.services.accounts import build_account
from courses.signals import account_reclaimed


def _build_email_field(**options: Any) -> forms.EmailField:
    widget = forms.EmailInput({"autocomplete": "email"})
    return forms.EmailField(label=_("E-mail address"), max_length=254, widget=widget, **options)


def _build_password_field(label: Any) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "current-password"})
    return forms.CharField(label=label, strip=False, max_length=1000, widget=widget)


def _build_new_password_field(label: Any) -> forms.CharField:
    return forms.CharField(
        label=label,
        help_text=_("At least 10 characters."),
        strip=False,
        max_length=1000,
        validators=[validate_password],
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )


class SignInForm(allauth.LoginForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields.update(login=_build_email_field(), password=_build_password_field(_("Password")))
        self.fields["remember"].label = _("Stay signed in on this device")


class PasswordResetRequestForm(allauth.ResetPasswordForm):
    email = _build_email_field()


class PasswordResetConfirmForm(allauth.ResetPasswordKeyForm):
    password1 = _build_new_password_field(_("New password"))
    password2 = None

    def save(self) -> None:
        super().save()
        account_reclaimed.send(sender=User, user=self.user)


class AccountNameForm(forms.Form):
    name = forms.CharField(
        label=_("Your name"),
        max_length=MAX_ACCOUNT_NAME_LENGTH,
        widget=forms.TextInput({"autocomplete": "name"}),
    )


class ProfileForm(AccountNameForm):
    version = VersionField()


class NewAccountForm(AccountNameForm):
    email = _build_email_field()
    password = _build_new_password_field(_("Choose a password"))

    def build_user(self) -> User:
        return build_account(**{name: self.cleaned_data[name] for name in ("name", "email", "password")})


class ChangePasswordForm(forms.Form):
    current = _build_password_field(_("Current password"))
    new = _build_new_password_field(_("New password"))

    def __init__(self, data: Any, *, user: User) -> None:
        super().__init__(data)
        self.user = user

    def clean_current(self) -> None:
        if not self.user.check_password(self.cleaned_data["current"]):
            raise forms.ValidationError(_("This is not your current password."))


class NewInstructorForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=MAX_ACCOUNT_NAME_LENGTH)
    email = forms.EmailField(label=_("E-mail address"), max_length=254)


class AccountAdminForm(NewInstructorForm):
    can_create_courses = forms.BooleanField(label=_("May create courses"), required=False)
    is_admin = forms.BooleanField(
        label=_("Admin"), required=False, help_text=_("Manages all accounts, and sees every course.")
    )
    is_active = forms.BooleanField(
        label=_("Active"),
        required=False,
        help_text=_("Untick to keep this person from signing in. Their work and marks stay."),
    )
    version = VersionField()
