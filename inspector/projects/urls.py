from django.urls import include, path

from inspector.projects.views import accounts, clouds, home, members, settings, tokens

_settings = [
    path("", settings.general, name="project-settings"),
    path("key/", settings.save_key, name="save-key"),
    path("key/remove/", settings.remove_key, name="remove-key"),
    path("clouds/", clouds.clouds, name="clouds"),
    path("clouds/<slug:cloud>/remove/", clouds.remove, name="remove-cloud"),
    path("activity/", settings.activity, name="activity"),
    path("members/", members.members, name="members"),
    path("members/<int:member>/role/", members.change_role, name="change-role"),
    path("members/<int:member>/remove/", members.remove, name="remove-member"),
    path("members/<int:member>/reset-link/", members.reset_link, name="reset-link"),
    path("invitations/", members.invite, name="invite"),
    path("invitations/<int:invitation>/withdraw/", members.withdraw_invitation, name="withdraw-invitation"),
    path("tokens/", tokens.tokens, name="tokens"),
    path("tokens/<int:token_id>/revoke/", tokens.revoke_token, name="revoke-token"),
]

urlpatterns = [
    path("", home.home, name="home"),
    path("projects/", home.projects, name="projects"),
    path("sign-in/", accounts.sign_in, name="sign-in"),
    path("sign-out/", accounts.sign_out, name="sign-out"),
    path("password/", accounts.change_password, name="change-password"),
    path("first-owner/<secret>/", accounts.first_owner, name="first-owner"),
    path("join/<secret>/", accounts.join, name="join"),
    path("reset/<secret>/", accounts.reset_password, name="reset-password"),
    path("p/<slug:project>/settings/", include(_settings)),
]
