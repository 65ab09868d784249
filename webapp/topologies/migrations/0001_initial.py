import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("jobs", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="PlanBook",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200, unique=True)),
                ("content", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Topology",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                ("families_yaml", models.TextField()),
                ("kinematics_yaml", models.TextField()),
                ("fields", models.JSONField(null=True)),
                ("outline", models.JSONField()),
                ("sample_targets", models.TextField(blank=True)),
                ("changed", models.DateTimeField(auto_now=True)),
                (
                    "owner",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "topologies",
            },
        ),
        migrations.CreateModel(
            name="Survey",
            fields=[
                (
                    "job_ptr",
                    models.OneToOneField(
                        auto_created=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        parent_link=True,
                        primary_key=True,
                        serialize=False,
                        to="jobs.job",
                    ),
                ),
                ("families_yaml", models.TextField(editable=False)),
                ("kinematics_yaml", models.TextField(editable=False)),
                ("found", models.JSONField(null=True)),
                (
                    "topology",
                    models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, to="topologies.topology"),
                ),
            ],
            options={
                "abstract": False,
            },
            bases=("jobs.job",),
        ),
    ]
