import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("classifiers", "0001_initial"),
        ("jobs", "0001_initial"),
        ("topologies", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Helper",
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
            ],
            bases=("jobs.job",),
        ),
        migrations.CreateModel(
            name="Reduction",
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
                (
                    "mode",
                    models.CharField(
                        choices=[("targets", "Targets"), ("job", "Job"), ("derive", "Derive")],
                        default="targets",
                        max_length=10,
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("caption", models.CharField(max_length=300)),
                ("targets", models.TextField(blank=True)),
                ("job_file", models.TextField(blank=True)),
                ("job_lists", models.JSONField(default=dict)),
                ("derive_by", models.TextField(blank=True)),
                ("at", models.TextField(blank=True)),
                ("prime", models.BigIntegerField(null=True)),
                ("keep_scale", models.BooleanField(default=False)),
                ("symmetries", models.BooleanField(default=True)),
                ("preferred", models.TextField(blank=True)),
                (
                    "strategy",
                    models.CharField(
                        choices=[
                            ("guided", "Guided: classifier, then exact search"),
                            ("exact", "Exact search alone"),
                            ("paper", "As published: no plan is reused"),
                        ],
                        default="guided",
                        max_length=10,
                    ),
                ),
                ("beam_width", models.PositiveIntegerField(null=True)),
                ("fresh_book", models.BooleanField(default=False)),
                ("certificate", models.BooleanField(default=False)),
                ("threads", models.PositiveIntegerField(null=True)),
                ("max_memory_mb", models.PositiveIntegerField(null=True)),
                ("workers", models.PositiveIntegerField(null=True)),
                ("summary", models.JSONField(null=True)),
                (
                    "model",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, to="classifiers.modelversion"
                    ),
                ),
                (
                    "topology",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, to="topologies.topology"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
            bases=("jobs.job",),
        ),
        migrations.CreateModel(
            name="Row",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("target", models.TextField()),
                ("status", models.CharField(max_length=10)),
                ("terms", models.JSONField()),
                ("omitted", models.PositiveIntegerField()),
                (
                    "reduction",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="rows", to="reductions.reduction"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="WorkedExample",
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
                (
                    "model",
                    models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, to="classifiers.modelversion"),
                ),
            ],
            bases=("jobs.job",),
        ),
        migrations.CreateModel(
            name="Export",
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
                ("format", models.CharField(max_length=20)),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="exports", to="reductions.reduction"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("source", "format"), name="one_export_per_format")],
            },
            bases=("jobs.job",),
        ),
    ]
