import django.core.validators
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("jobs", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="ModelVersion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                ("notes", models.TextField(blank=True)),
                ("checksum", models.CharField(editable=False, max_length=128, unique=True)),
                ("weights", models.BinaryField()),
                ("settings", models.JSONField(editable=False)),
                ("families", models.JSONField(editable=False)),
                ("metrics", models.JSONField(editable=False)),
                ("parameters", models.PositiveBigIntegerField(editable=False)),
                ("shipped", models.BooleanField(default=False, editable=False)),
                ("is_default", models.BooleanField(default=False, editable=False, verbose_name="default")),
                ("retired", models.BooleanField(default=False, editable=False)),
                ("created", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "base_manager_name": "objects",
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("is_default", True)), fields=("is_default",), name="one_default"
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("is_default", True), ("retired", True), _negated=True),
                        name="default_is_offered",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Comparison",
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
                ("topology_name", models.CharField(editable=False, max_length=100, verbose_name="topology")),
                (
                    "patterns",
                    models.PositiveIntegerField(
                        default=100,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(10000),
                        ],
                        verbose_name="index patterns",
                    ),
                ),
                (
                    "beam_width",
                    models.PositiveIntegerField(
                        default=4,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(256),
                        ],
                    ),
                ),
                ("scores", models.JSONField(editable=False, null=True)),
                (
                    "first",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="classifiers.modelversion"
                    ),
                ),
                (
                    "second",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="classifiers.modelversion"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
            bases=("jobs.job",),
        ),
        migrations.CreateModel(
            name="Training",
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
                ("name", models.CharField(max_length=100, verbose_name="name of the new version")),
                ("sources", models.JSONField(editable=False)),
                (
                    "preset",
                    models.CharField(
                        choices=[("portable", "Portable: serves any family"), ("paper", "The paper's architecture")],
                        default="portable",
                        max_length=20,
                    ),
                ),
                ("trajectories", models.PositiveIntegerField(blank=True, null=True)),
                ("epochs", models.PositiveIntegerField(blank=True, null=True)),
                ("batch_size", models.PositiveIntegerField(blank=True, null=True)),
                ("learning_rate", models.FloatField(blank=True, null=True)),
                ("width", models.PositiveIntegerField(blank=True, null=True)),
                ("layers", models.PositiveIntegerField(blank=True, null=True)),
                ("seed", models.PositiveIntegerField(blank=True, null=True)),
                (
                    "result",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="classifiers.modelversion",
                    ),
                ),
                (
                    "start_from",
                    models.ForeignKey(
                        blank=True,
                        help_text="Fine-tunes this version, and keeps its shape. Leave it empty to start from random weights.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="classifiers.modelversion",
                    ),
                ),
            ],
            bases=("jobs.job",),
        ),
    ]
