"""Fill an empty database from a backup, wholly or not at all."""

from typing import Any

from django.apps.registry import Apps
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.management.color import no_style
from django.db import DataError, IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.models import Field, JSONField, Model
from django.db.models.functions import Now

from inspector.jobs.handlers import HANDLERS
from inspector.jobs.locks import exclusive
from inspector.projects.models import DEFAULT_SLUG
from inspector.projects.sealing import SealError, unseal
from inspector.web import startup
from inspector.web.backups import BackupError
from inspector.web.backups.reading import NEWER, Backup, Table
from inspector.web.backups.tables import set_last_id, tables_of

# What any command leaves in a new database, besides the default project.
_FILLED_AT_BIRTH = {"django_migrations", "django_content_type", "auth_permission", "projects_maskingkey"}


def restore(backup: Backup, *, key_lost: bool = False) -> None:
    """The rows go into tables of the backup's own version, and are then migrated like any database."""
    with exclusive("migrate"):  # Whatever starts meanwhile waits here.
        _refuse_unless_empty()
        if not key_lost:
            _check_key(backup)
        apps = _migrate_to(backup.migrations)
        models = tables_of(apps)
        with transaction.atomic():
            connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), list(models)))
            for table in backup.tables():
                _fill(models, table)
            _interrupt_paid_jobs(apps)
            _cancel_notifications(apps)
        startup.migrate_database()


def _refuse_unless_empty() -> None:
    for table in sorted(set(connection.introspection.table_names()) - _FILLED_AT_BIRTH):
        unless = f"WHERE slug <> '{DEFAULT_SLUG}' OR length(sealed_api_key) > 0" if table == "projects_project" else ""
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT 1 FROM {connection.ops.quote_name(table)} {unless} LIMIT 1")
            if cursor.fetchone():
                raise BackupError(
                    f"the database is not empty ({table} has rows), and is left as it is. "
                    "Name a new one with DATABASE_URL or INSPECTOR_DATA_DIR, and restore before a server starts."
                )


def _check_key(backup: Backup) -> None:
    try:
        unseal(backup.key_check)
    except SealError:
        how = "Set INSPECTOR_SECRET_KEY to it" + ("" if settings.DATABASE_URL else ", or copy that file into this one")
        raise BackupError(
            "this backup's secrets were encrypted with another secret key: the old server's INSPECTOR_SECRET_KEY, "
            f"or else the file secret-key in its data folder. {how}. "
            "If it is gone, add --key-lost, and enter API keys again."
        ) from None


def _migrate_to(wanted: set[tuple[str, str]]) -> Apps:
    executor = MigrationExecutor(connection)
    loader = executor.loader
    if wanted - loader.graph.nodes.keys():
        raise BackupError(NEWER)
    if loader.applied_migrations.keys() & loader.graph.nodes.keys() - wanted:
        raise BackupError("this backup is from an older version, so it needs a database that no command has opened.")
    startup.prepare_new_database()
    steps = executor.migration_plan(loader.graph.leaf_nodes())
    executor.migrate([], [step for step in steps if (step[0].app_label, step[0].name) in wanted])
    return loader.project_state(sorted(wanted)).apps


def _fill(models: dict[str, type[Model]], table: Table) -> None:
    """Plain inserts, since saving a model would overwrite the times that its fields set by themselves."""
    try:
        model = models[table.name]
        known = {field.attname: field for field in model._meta.concrete_fields}
        fields = [known[column] for column in table.columns]
        quote, places = connection.ops.quote_name, ", ".join(["%s"] * len(fields))
        names = ", ".join(quote(str(field.column)) for field in fields)
        with connection.cursor() as cursor:
            for rows in table.batches:
                values = [[_stored(*pair, cursor.db) for pair in zip(fields, row, strict=True)] for row in rows]
                cursor.executemany(f"INSERT INTO {quote(table.name)} ({names}) VALUES ({places})", values)
    except (KeyError, TypeError, ValueError, ValidationError, DataError, IntegrityError) as error:
        reason = str(error).partition("\n")[0][:200]
        raise BackupError(f"{table.name} cannot take the backup's rows ({reason}). Nothing was restored.") from error
    if table.last_id:
        set_last_id(model, table.last_id)


def _stored(field: "Field[Any, Any]", value: Any, database: Any) -> Any:
    if value is None and (field.null or not isinstance(field, JSONField)):
        return None
    return field.get_db_prep_value(field.to_python(value), database)


def _interrupt_paid_jobs(apps: Apps) -> None:
    """One that was waiting at the backup has probably run since. With a lapsed lease it ends as interrupted."""
    paid = [kind for kind, handler in HANDLERS.items() if not handler.repeatable]
    waiting = apps.get_model("jobs", "Job")._base_manager.filter(kind__in=paid, state="queued")
    waiting.update(state="running", lease_until=Now())


def _cancel_notifications(apps: Apps) -> None:
    kinds = [kind for kind, handler in HANDLERS.items() if handler.notifies]
    apps.get_model("jobs", "Job")._base_manager.filter(kind__in=kinds, ended_at=None).update(cancel_requested=True)
