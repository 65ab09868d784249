from django.contrib import admin
from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from webapp.accounts import views as accounts
from webapp.accounts.forms import SignInForm
from webapp.reductions import json_api
from webapp.reductions import views as reductions
from webapp.topologies import views as topologies

admin.site.site_header = admin.site.site_title = "SAILIR admin"
admin.site.index_title = "Models and users"

urlpatterns = [
    path("", topologies.gallery, name="home"),
    path("topologies/new/", topologies.edit, name="topology-new"),
    path("topologies/import/", topologies.edit, {"kira": True}, name="topology-import"),
    path("topologies/<int:pk>/", topologies.detail, name="topology"),
    path("topologies/<int:pk>/survey/", topologies.survey, name="topology-survey"),
    path("topologies/<int:pk>/edit/", topologies.edit, name="topology-edit"),
    path("topologies/<int:pk>/delete/", topologies.delete, name="topology-delete"),
    path("topologies/<int:pk>/export/", topologies.export, name="topology-export"),
    path("topologies/<int:pk>/reduce/", reductions.submit, {"mode": "targets"}, name="submit-targets"),
    path("topologies/<int:pk>/job/", reductions.submit, {"mode": "job"}, name="submit-job"),
    path("topologies/<int:pk>/derive/", reductions.submit, {"mode": "derive"}, name="submit-derive"),
    path("reductions/", reductions.listing, name="reductions"),
    path("reductions/<int:pk>/", reductions.viewer, name="viewer"),
    path("reductions/<int:pk>/results/", reductions.results, name="results"),
    path("reductions/<int:pk>/inputs/", reductions.inputs, name="inputs"),
    path("reductions/<int:pk>/download/<slug:name>/", reductions.download, name="download"),
    path("reductions/<int:pk>/export/<slug:name>/", reductions.export, name="export"),
    path("reductions/<int:pk>/cancel/", reductions.cancel, name="cancel"),
    path("reductions/<int:pk>/retry/", reductions.retry, name="retry"),
    path("reductions/<int:pk>/delete/", reductions.delete, name="delete"),
    path("worked-example/", reductions.worked_example, name="worked-example"),
    path("account/", accounts.account, name="account"),
    path("account/tokens/<int:pk>/revoke/", accounts.revoke, name="revoke"),
    path("enter/<int:pk>/<slug:token>/", accounts.enter, name="enter"),
    path("sign-in/", LoginView.as_view(template_name="accounts/sign_in.html", form_class=SignInForm), name="sign-in"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("api/v1/topologies", json_api.topologies),
    path("api/v1/reductions", json_api.reductions),
    path("api/v1/reductions/<int:pk>", json_api.reduction, name="api-reduction"),
    path("api/v1/reductions/<int:pk>/cancel", json_api.cancel),
    path("api/v1/reductions/<int:pk>/download/<slug:name>", json_api.download, name="api-download"),
    path("api/v1/reductions/<int:pk>/export/<slug:name>", json_api.export),
    path("admin/login/", accounts.admin_sign_in),
    path("admin/", admin.site.urls),
]
