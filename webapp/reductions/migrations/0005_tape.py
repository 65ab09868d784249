from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("reductions", "0004_symbols_series_and_points"),
    ]

    operations = [
        migrations.AddField(
            model_name="reduction",
            name="tape",
            field=models.BooleanField(default=False),
        ),
    ]
