"""Signals with which this app notifies the packages above it."""

from django.dispatch import Signal

# Sent with `course`, in the transaction in which a member joins, leaves or changes role, team or section.
roster_changed = Signal()

# Sent with `course`, in the transaction that changes its section or team memberships.
groupings_changed = Signal()

# Sent with `user` when a password is reset or single sign-on first verifies the address, so that
# receivers revoke every other credential of the account.
account_reclaimed = Signal()

# Sent with `member` and `user` when staff detach an account from its membership.
account_detached = Signal()
