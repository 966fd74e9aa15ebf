"""Check an upgraded copy of the stored term, then finish it. `upgrade_commands.py` runs this script."""

from datetime import datetime, timedelta

import django
import time_machine

from tests.compatibility.recording import load_json


def main():
    django.setup()
    # These modules need Django's application registry.
    import peerassess.celery  # noqa: F401
    from tests.compatibility.term_checks import TermChecks

    manifest = load_json("term.json")
    # Tokens, invitations and deadlines expire, so the clock is set to shortly after the recording.
    with time_machine.travel(
        datetime.fromisoformat(manifest["recorded_at"]) + timedelta(minutes=10)
    ) as clock:
        checks = TermChecks(manifest)
        checks.compare_all_responses()
        checks.visit_pages()
        checks.check_results_by_criterion()
        checks.check_lms_link()
        checks.accept_invitation()
        checks.run_queued_jobs()
        checks.compare_released_responses()
        checks.finish_task_in_review(clock)
        checks.compare_released_responses()
        checks.release_pending_marks()
        checks.visit_pages()
    print("The stored term is intact.")


if __name__ == "__main__":
    main()
