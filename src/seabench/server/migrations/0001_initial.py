import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import seabench.server.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Board",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", models.SlugField()),
                ("title", models.CharField(max_length=200)),
                ("position", models.PositiveIntegerField(default=0, editable=False)),
                ("task_name", models.CharField(max_length=64)),
                ("options", models.JSONField(default=dict)),
                ("ranking", models.JSONField(default=list)),
                ("by", models.JSONField(default=list)),
                ("requires_code", models.BooleanField(default=False)),
                ("requires_report", models.BooleanField(default=False)),
                ("upload_megabytes", models.PositiveIntegerField(default=1024)),
                (
                    "seconds",
                    models.PositiveIntegerField(default=1800, verbose_name="time limit in seconds"),
                ),
                ("memory_megabytes", models.PositiveIntegerField(default=8192)),
                ("labels", models.CharField(max_length=100)),
                ("labels_name", models.CharField(max_length=255)),
                ("label_hash", models.CharField(max_length=64)),
                ("image_list", models.CharField(max_length=100)),
                ("signature", models.CharField(max_length=64)),
                (
                    "revision",
                    models.CharField(default=seabench.server.models.new_secret, max_length=32),
                ),
            ],
            options={
                "verbose_name": "task",
                "ordering": ["position", "pk"],
            },
        ),
        migrations.CreateModel(
            name="Challenge",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", models.SlugField(unique=True)),
                ("title", models.CharField(max_length=200)),
                ("summary", models.TextField(blank=True)),
                ("rules", models.TextField(blank=True, help_text="Markdown.")),
                ("links", models.JSONField(default=list, editable=False)),
                ("time_zone", models.CharField(default="UTC", editable=False, max_length=64)),
                ("uploads_per_day", models.PositiveIntegerField(default=3)),
                ("failures_per_day", models.PositiveIntegerField(default=20)),
                (
                    "draft",
                    models.BooleanField(default=False, help_text="Only organisers see a draft."),
                ),
                (
                    "simulated",
                    models.BooleanField(default=False, help_text="Says so on every page."),
                ),
                (
                    "split_key",
                    models.CharField(
                        default=seabench.server.models.new_secret, editable=False, max_length=32
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "cost",
                    models.CharField(
                        choices=[
                            ("upload", "Upload"),
                            ("failure", "Failure"),
                            ("nothing", "Nothing"),
                        ],
                        default="upload",
                        max_length=10,
                    ),
                ),
                ("created", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("method", models.CharField(max_length=80)),
                ("description", models.TextField(blank=True, max_length=5000)),
                ("fps", models.FloatField(verbose_name="frames per second")),
                ("hardware", models.CharField(max_length=120)),
                ("training_data", models.CharField(max_length=500)),
                (
                    "pretraining_data",
                    models.CharField(max_length=500, verbose_name="pre-training data"),
                ),
                ("uses_metadata", models.BooleanField()),
                ("files", models.JSONField(default=dict)),
                ("published", models.BooleanField(default=False)),
                ("contending", models.BooleanField(default=False)),
                ("final", models.BooleanField(default=False)),
                (
                    "reference",
                    models.BooleanField(default=False, help_text="Shown, but wins no place."),
                ),
                (
                    "disqualified",
                    models.CharField(
                        blank=True,
                        help_text="The team sees this reason.",
                        max_length=500,
                        verbose_name="disqualified because",
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("scored", "Scored"),
                            ("rejected", "Rejected"),
                            ("failed", "Failed"),
                            ("deleted", "Deleted"),
                        ],
                        db_index=True,
                        default="queued",
                        max_length=10,
                    ),
                ),
                ("message", models.TextField(blank=True)),
                ("warnings", models.JSONField(default=list)),
                ("log", models.TextField(blank=True, help_text="For organisers only.")),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("claim", models.CharField(blank=True, max_length=32)),
                ("heartbeat", models.DateTimeField(null=True)),
                ("judged", models.DateTimeField(null=True)),
                (
                    "board",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="entries",
                        to="server.board",
                    ),
                ),
                (
                    "payers",
                    models.ManyToManyField(
                        related_name="paid_entries", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "uploader",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="entries",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "entries",
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="Phase",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", models.SlugField()),
                ("title", models.CharField(max_length=200)),
                ("position", models.PositiveIntegerField(default=0, editable=False)),
                ("opens", models.DateTimeField(blank=True, null=True)),
                ("closes", models.DateTimeField(blank=True, null=True)),
                (
                    "reveals",
                    models.DateTimeField(
                        blank=True,
                        help_text="When withheld scores appear; the deadline if empty.",
                        null=True,
                    ),
                ),
                (
                    "stays_open",
                    models.BooleanField(default=False, help_text="Late entries win no place."),
                ),
                ("scores", models.CharField(default="shown", max_length=10)),
                ("public_share", models.FloatField(blank=True, null=True)),
                ("uploads_per_day", models.PositiveIntegerField(blank=True, null=True)),
                (
                    "challenge",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="phases",
                        to="server.challenge",
                    ),
                ),
            ],
            options={
                "ordering": ["position"],
            },
        ),
        migrations.AddField(
            model_name="board",
            name="phase",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="boards",
                to="server.phase",
            ),
        ),
        migrations.CreateModel(
            name="Score",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("part", models.CharField(max_length=12)),
                ("metrics", models.JSONField()),
                ("interval", models.JSONField(null=True)),
                ("unranked", models.TextField(blank=True)),
                ("label_hash", models.CharField(max_length=64)),
                ("scorer", models.CharField(max_length=40)),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                ("draws", models.BinaryField()),
                ("disclosed", models.TextField()),
                ("complete", models.TextField()),
                (
                    "entry",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="scores",
                        to="server.entry",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Team",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=60)),
                (
                    "invitation",
                    models.CharField(
                        default=seabench.server.models.new_secret, max_length=32, unique=True
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
                "constraints": [
                    models.UniqueConstraint(
                        django.db.models.functions.text.Lower("name"),
                        name="team_name",
                        violation_error_message="That name is taken.",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Member",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="member",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="members",
                        to="server.team",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="entry",
            name="team",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="entries",
                to="server.team",
            ),
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=60)),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tokens",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="phase",
            constraint=models.UniqueConstraint(fields=("challenge", "slug"), name="phase_slug"),
        ),
        migrations.AddConstraint(
            model_name="board",
            constraint=models.UniqueConstraint(fields=("phase", "slug"), name="board_slug"),
        ),
        migrations.AddConstraint(
            model_name="score",
            constraint=models.UniqueConstraint(fields=("entry", "part"), name="one_score"),
        ),
    ]
