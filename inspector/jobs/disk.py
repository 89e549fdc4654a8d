"""Tell a full disk from other failures. It passes once someone makes room, so work waits for that."""

import errno

_SQLITE_CODES = ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE")
_POSTGRESQL_CODE = "53100"


def disk_is_full(error: BaseException | None) -> bool:
    """It looks through the chain of errors, since the rollback after a failed write may fail too."""
    return error is not None and (
        getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(error, "sqlite_errorname", None) in _SQLITE_CODES
        or getattr(error, "sqlstate", None) == _POSTGRESQL_CODE
        or disk_is_full(error.__cause__ or error.__context__)
    )
