from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from inspector.projects import links
from inspector.projects.models import Link, Role
from inspector.projects.team import is_team, start_team
from tests.support.people import PASSWORD

NEW_PASSWORD = "staple paper lantern"


def sign_up(client, path, username="newcomer", password=PASSWORD):
    return client.post(path, {"username": username, "password1": password, "password2": password})


def sign_in(client, username, password=PASSWORD, path="/sign-in/"):
    return client.post(path, {"username": username, "password": password})


def choose_password(client, path, **more):
    return client.post(path, {"new_password1": NEW_PASSWORD, "new_password2": NEW_PASSWORD} | more)


def test_working_alone_needs_no_sign_in(client, project):
    assert client.get("/").url == project.get_absolute_url()
    assert client.get("/sign-in/").url == "/"


def test_sign_in_stays_required_when_the_last_account_is_gone(client, owner):
    owner.delete()

    assert client.get("/").url.startswith("/sign-in/")


def test_a_visitor_who_arrives_first_cannot_claim_the_server(client, project, settings):
    settings.PUBLIC_URL = "http://localhost"
    path = links.first_owner_path()

    page = client.get("/", follow=True)
    assert page.request["PATH_INFO"] == "/sign-in/"
    assert path not in page.text
    assert sign_up(client, "/first-owner/guess/").status_code == 404
    assert not User.objects.exists()


def test_the_first_owner_keeps_every_project_and_ends_all_such_links(client, project, other_project):
    start_team()
    first, second = links.first_owner_path(), links.first_owner_path()

    sign_up(client, first)

    assert set(User.objects.get().memberships.values_list("project__slug", "role")) == {
        ("default", "owner"),
        ("other", "owner"),
    }
    assert sign_up(Client(), second, "latecomer").status_code == 404
    assert links.first_owner_path() is None


def test_an_invitation_admits_one_person_and_survives_a_weak_password(client, project, owner):
    path = links.invitation_path(project, Role.REVIEWER, "", owner)

    assert "too short" in sign_up(client, path, password="short").text
    assert sign_up(client, path).url == project.get_absolute_url()
    assert sign_up(Client(), path, "second").status_code == 404
    assert project.memberships.get(user__username="newcomer").role == "reviewer"
    assert not User.objects.filter(username="second").exists()


def test_of_two_people_who_found_a_link_only_one_can_spend_it(project, owner):
    links.invitation_path(project, Role.REVIEWER, "", owner)
    mine, theirs = Link.objects.get(), Link.objects.get()
    with links.spending(mine):
        pass

    with pytest.raises(links.DeadLinkError), links.spending(theirs):
        pass


def test_an_account_joins_a_second_project_only_by_accepting(client, project, owner, outsider):
    path = links.invitation_path(project, Role.EDITOR, "", owner)
    client.force_login(outsider)

    client.get(path)
    assert outsider.memberships.count() == 1
    client.post(path)
    assert outsider.memberships.get(project=project).role == "editor"


def test_an_owner_who_opens_their_own_invitation_changes_nothing(client, project, owner):
    client.force_login(owner)
    client.post(links.invitation_path(project, Role.REVIEWER, "", owner))

    assert (owner.memberships.get().role, Link.objects.count()) == ("owner", 1)


def test_a_link_expires_and_serves_only_its_purpose(client, project, owner):
    path = links.invitation_path(project, Role.EDITOR, "", owner)
    assert client.get(path.replace("/join/", "/reset/")).status_code == 404

    Link.objects.update(expires_at=timezone.now())
    assert sign_up(client, path).status_code == 404


def test_five_wrong_passwords_lock_out_one_name_for_a_while(client, owner, editor):
    for _ in range(5):
        sign_in(client, "owner", "a wrong guess")

    assert sign_in(client, "owner").status_code == 429
    assert sign_in(Client(), "editor").status_code == 302
    assert "wrong guess" not in str(list(AccessAttempt.objects.values()))
    AccessAttempt.objects.update(attempt_time=timezone.now() - timedelta(minutes=16))
    assert sign_in(client, "owner").status_code == 302


@pytest.mark.parametrize("username", ["a\0b", "x" * 5000, ""])
def test_a_strange_name_is_just_a_failed_sign_in(client, owner, username):
    assert sign_in(client, username).status_code == 200


def test_signing_in_never_leads_to_another_site(client, owner):
    assert sign_in(client, "owner", path="/sign-in/?next=//example.test/").url == "/"


def test_changing_a_password_signs_out_other_sessions_and_ends_reset_links(client, owner):
    elsewhere, path = Client(), links.reset_path(owner, made_by=None)
    sign_in(client, "owner")
    sign_in(elsewhere, "owner")

    assert choose_password(client, "/password/", old_password="wrong").status_code == 200
    choose_password(client, "/password/", old_password=PASSWORD)

    assert (client.get("/projects/").status_code, elsewhere.get("/projects/").status_code) == (200, 302)
    assert client.get(path).status_code == 404


def test_a_reset_link_works_once_and_lifts_a_lockout(client, owner, editor):
    for _ in range(5):
        sign_in(client, "editor", "forgotten")
    path = links.reset_path(editor, owner)

    choose_password(client, path)

    assert sign_in(Client(), "editor", NEW_PASSWORD).status_code == 302
    assert Client().get(path).status_code == 404


def test_a_reset_link_dies_when_its_account_outgrows_its_maker(client, owner, editor, other_project):
    path = links.reset_path(editor, owner)
    other_project.memberships.create(user=editor, role=Role.REVIEWER)

    assert choose_password(client, path).status_code == 404


def test_commands_make_an_owner_and_a_reset_link(same_database, command, client, project):
    assert "too short" in command("addowner", "owner", input="short\n").stderr
    assert not is_team()

    assert command("addowner", "owner", input=f"{PASSWORD}\n").stdout == "owner is an owner of Default.\n"
    assert sign_in(client, "owner").status_code == 302
    assert choose_password(client, command("resetlink", "owner").stdout.strip()).status_code == 302
