"""Backups that any install can restore, whatever its database and storage."""
