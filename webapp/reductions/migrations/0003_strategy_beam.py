from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("reductions", "0002_title_and_unit")]

    operations = [
        migrations.AlterField(
            model_name="reduction",
            name="strategy",
            field=models.CharField(
                choices=[
                    ("guided", "Guided: the model within a budget, then exact search"),
                    ("beam", "Beam: the model first, for every plan"),
                    ("exact", "Exact search alone"),
                    ("paper", "As published: no plan is reused"),
                ],
                default="guided",
                max_length=10,
            ),
        ),
    ]
