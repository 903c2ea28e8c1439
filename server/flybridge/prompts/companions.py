"""Which other waiting requests one decision of the person's can answer too."""

from flybridge.model.waits import Grant, Request


def is_same(request: Request, other: Request) -> bool:
    """True if both ask for permission for the very same call: its tool, all of its arguments and its folder."""
    if not (request.kind == other.kind == "permission" and request.tool):
        return False
    return (request.tool, request.parts, request.cwd) == (other.tool, other.parts, other.cwd)


def is_covered(request: Request, grant: Grant, other: Request) -> bool:
    """True if the host would not have asked about `other`, had this grant of `request` been given before."""
    if other.covered_by not in grant.rules:
        return False
    if request.session and other.session == request.session:
        return True
    if grant.reach != "project":
        return False
    return any((its_own.file, its_own.extent) == (grant.file, grant.extent) for its_own in other.grants)
