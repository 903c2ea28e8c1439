"""The path of everything that Flybridge stores. docs/board-format.md says what happens when one is lost.

Hooks import this, so the paths are plain strings. A host's plugin in JavaScript cannot, and spells out a few.
"""

import os

BOARD = ".flybridge"  # in the project's main checkout

# In the board's folder: what is kept for good.
HEADER = "board.json"  # the board's format and id
LOG = "log"  # every commit; all records are made from it
DIFFS = "diffs"  # the patches of finished tasks
WORKTREES = "worktrees"  # the checkouts of isolated tasks, and what their merges kept
SNAPSHOTS = "snapshots"  # git objects for the diffs of running tasks
DAMAGED = "damaged"  # whatever a repair replaced
LOCK = "lock"  # held during a commit

# In the board's folder: the log's records as JSON files, for people and other programs.
TASK_PREFIX = "task_"  # as in task_7.json
WORKFLOWS = "workflows"
AGENTS = "agents"

# In the board's folder: what hooks and servers note without the lock. It cannot be made again.
ACTIVITY = "activity"  # each agent's latest tool calls, and who last wrote a task's file
CALLS = os.path.join(ACTIVITY, "calls")  # a record of each open tool call
LINES = os.path.join(ACTIVITY, "lines")  # for each checkout, the versions of its changed files
STEPS = os.path.join(ACTIVITY, "steps")  # for each agent, the order in which its transcripts' calls were numbered
ORIGINS = os.path.join(ACTIVITY, "origins")  # who wrote each line, for when the versions are gone
ORIGINS_LOCK = os.path.join(ACTIVITY, "origins.lock")  # held while those are stored, and versions deleted
SLOW_CHECKOUTS = os.path.join(ACTIVITY, "slow")  # checkouts in which git is too slow for a hook
LAST_HOOK_FAILURE = os.path.join(ACTIVITY, "gap")  # after which a change may have gone unseen
SERVERS = os.path.join(ACTIVITY, "servers")  # a lock for each live server
INTERRUPTED = os.path.join(ACTIVITY, "interrupted")  # an undo, a commit or a merge that is under way
ERASURES = os.path.join(ACTIVITY, "erasing")  # an erasure that is under way
UNEXAMINED = os.path.join(ACTIVITY, "unexamined")  # calls that have ended, and may have wiped someone's work
CALLS_OF_FORMAT_2 = (os.path.join(ACTIVITY, "open"), os.path.join(LINES, "open"))  # only ever erased or removed

# In each checkout's folder in LINES.
JOURNAL = "journal.jsonl"  # a line for each version of a file, with who may have made it
CHECKOUT_STATE = "state.json"  # what the last look at the files found
CONTENTS = "contents"  # the bytes of those versions

# In the board's folder: what may be deleted at any time.
CACHE = "cache"
INDEX_PREFIX = os.path.join(CACHE, "index-")  # the SQLite index, as in index-9.sqlite
COUNTS = os.path.join(CACHE, "counts.json")  # the figures of `status --short`
USAGE = os.path.join(CACHE, "transcripts")  # how far each transcript has been read, and its sums
STEP_INDEXES = os.path.join(CACHE, "steps")  # for each agent, where its transcripts have each call
EVIDENCE = os.path.join(CACHE, "evidence.json")  # what the tasks' evidence was last worked out from
WITNESSES = os.path.join(CACHE, "wipes")  # for each open wipe, a file that still lacks its lines
PATCH_VERSION = os.path.join(CACHE, "patch-version")  # up to which patch a mirror has fetched
PUBLISHING_LOCK = os.path.join(CACHE, "published.lock")  # its time is when running diffs were last published
FINISHING_LOCK = os.path.join(CACHE, "finishing.lock")  # held while a task file's request to finish is handled
ERROR_LOG = os.path.join(CACHE, "errors.log")  # tracebacks, for `flybridge doctor`
SIGNALS = os.path.join(CACHE, "signals")  # for each agent, whether its hook has to load the board
MCP_CALLERS = os.path.join(CACHE, "calls")  # the agent that is about to make an MCP call
SPAWNS = os.path.join(CACHE, "spawns")  # sub-agents that were allowed, and have yet to appear
CLEARS = os.path.join(CACHE, "clears")  # sessions that are about to come back under another id
TIMERS = os.path.join(CACHE, "timers")  # sessions that can prompt themselves
SESSIONS = os.path.join(CACHE, "sessions")  # the session of a sub-agent whose host names it only once
EVENTS_SEEN = os.path.join(CACHE, "events")  # events for which a host is about to run the hook a second time
ADVICE = os.path.join(CACHE, "advice")  # what the guard tells an agent if the person says no in its host
WATCHES = os.path.join(CACHE, "watches")  # the hook that waits for an idle agent's mail

# In the git folder of the checkout that holds the board, which `git clean` leaves alone.
SPARE_COPIES = "flybridge"  # of that checkout's folder in LINES

# In the user's data folder, which neither `git clean` nor a cloned repository can reach.
BACKUPS = "backups"  # copies of boards' logs and patches
PROJECTS = "projects"  # where each board is, and whether it has had a commit
DATABASES = "databases"  # the address of each shared board's database
TRUST = "trust"  # the commands and settings that the person approved
LAST_VIEWED = "looks"  # up to where the person has seen each board
REVIEWS = "reviews"  # for each board, the lines that the person has seen, and their comments
HOST_SETTINGS = "originals"  # hosts' settings files as they were before `init`
OPENINGS = "openings"  # the MCP SDK's answers to a session's first requests
