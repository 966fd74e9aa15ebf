from peerassess.settings.accounts import *  # noqa: F403
from peerassess.settings.api import *  # noqa: F403
from peerassess.settings.application import *  # noqa: F403
from peerassess.settings.deployment import *  # noqa: F403
