-- The site's database as its first release stores it: a user, a token, a topology and a finished reduction.
BEGIN TRANSACTION;
CREATE TABLE "accounts_token" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "name" varchar(60) NOT NULL, "digest" varchar(64) NOT NULL UNIQUE, "created" datetime NOT NULL, "used" datetime NULL, "owner_id" integer NOT NULL REFERENCES "auth_user" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "accounts_token" VALUES(1,'sample','b5a534d11e5ad01f2a7b44aad3b9d7dd454dc68cf771825879724ccc7d6f107c','2027-01-01 03:36:26.124555',NULL,1);
CREATE TABLE "auth_group" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "name" varchar(150) NOT NULL UNIQUE);
CREATE TABLE "auth_group_permissions" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "group_id" integer NOT NULL REFERENCES "auth_group" ("id") DEFERRABLE INITIALLY DEFERRED, "permission_id" integer NOT NULL REFERENCES "auth_permission" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "auth_permission" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "content_type_id" integer NOT NULL REFERENCES "django_content_type" ("id") DEFERRABLE INITIALLY DEFERRED, "codename" varchar(100) NOT NULL, "name" varchar(255) NOT NULL);
CREATE TABLE "auth_user" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "password" varchar(128) NOT NULL, "last_login" datetime NULL, "is_superuser" bool NOT NULL, "username" varchar(150) NOT NULL UNIQUE, "last_name" varchar(150) NOT NULL, "email" varchar(254) NOT NULL, "is_staff" bool NOT NULL, "is_active" bool NOT NULL, "date_joined" datetime NOT NULL, "first_name" varchar(150) NOT NULL);
INSERT INTO "auth_user" VALUES(1,'!x55mq2an45g7BEU9gJX6y0K5gu7ET4Di3fj8FjbI',NULL,1,'owner','','',1,1,'2027-01-01 03:36:26.119165','');
CREATE TABLE "auth_user_groups" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "user_id" integer NOT NULL REFERENCES "auth_user" ("id") DEFERRABLE INITIALLY DEFERRED, "group_id" integer NOT NULL REFERENCES "auth_group" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "auth_user_user_permissions" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "user_id" integer NOT NULL REFERENCES "auth_user" ("id") DEFERRABLE INITIALLY DEFERRED, "permission_id" integer NOT NULL REFERENCES "auth_permission" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "classifiers_comparison" ("job_ptr_id" bigint NOT NULL PRIMARY KEY REFERENCES "jobs_job" ("id") DEFERRABLE INITIALLY DEFERRED, "families_yaml" text NOT NULL, "kinematics_yaml" text NOT NULL, "topology_name" varchar(100) NOT NULL, "patterns" integer unsigned NOT NULL CHECK ("patterns" >= 0), "beam_width" integer unsigned NOT NULL CHECK ("beam_width" >= 0), "scores" text NULL CHECK ((JSON_VALID("scores") OR "scores" IS NULL)), "first_id" bigint NOT NULL REFERENCES "classifiers_modelversion" ("id") DEFERRABLE INITIALLY DEFERRED, "second_id" bigint NOT NULL REFERENCES "classifiers_modelversion" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "classifiers_modelversion" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "name" varchar(100) NOT NULL, "notes" text NOT NULL, "checksum" varchar(128) NOT NULL UNIQUE, "weights" BLOB NOT NULL, "settings" text NOT NULL CHECK ((JSON_VALID("settings") OR "settings" IS NULL)), "families" text NOT NULL CHECK ((JSON_VALID("families") OR "families" IS NULL)), "metrics" text NOT NULL CHECK ((JSON_VALID("metrics") OR "metrics" IS NULL)), "parameters" bigint unsigned NOT NULL CHECK ("parameters" >= 0), "shipped" bool NOT NULL, "is_default" bool NOT NULL, "retired" bool NOT NULL, "created" datetime NOT NULL, CONSTRAINT "default_is_offered" CHECK (NOT ("is_default" AND "retired")));
CREATE TABLE "classifiers_training" ("job_ptr_id" bigint NOT NULL PRIMARY KEY REFERENCES "jobs_job" ("id") DEFERRABLE INITIALLY DEFERRED, "name" varchar(100) NOT NULL, "sources" text NOT NULL CHECK ((JSON_VALID("sources") OR "sources" IS NULL)), "preset" varchar(20) NOT NULL, "trajectories" integer unsigned NULL CHECK ("trajectories" >= 0), "epochs" integer unsigned NULL CHECK ("epochs" >= 0), "batch_size" integer unsigned NULL CHECK ("batch_size" >= 0), "learning_rate" real NULL, "width" integer unsigned NULL CHECK ("width" >= 0), "layers" integer unsigned NULL CHECK ("layers" >= 0), "seed" integer unsigned NULL CHECK ("seed" >= 0), "result_id" bigint NULL REFERENCES "classifiers_modelversion" ("id") DEFERRABLE INITIALLY DEFERRED, "start_from_id" bigint NULL REFERENCES "classifiers_modelversion" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "django_admin_log" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "object_id" text NULL, "object_repr" varchar(200) NOT NULL, "action_flag" smallint unsigned NOT NULL CHECK ("action_flag" >= 0), "change_message" text NOT NULL, "content_type_id" integer NULL REFERENCES "django_content_type" ("id") DEFERRABLE INITIALLY DEFERRED, "user_id" integer NOT NULL REFERENCES "auth_user" ("id") DEFERRABLE INITIALLY DEFERRED, "action_time" datetime NOT NULL);
CREATE TABLE "django_content_type" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "app_label" varchar(100) NOT NULL, "model" varchar(100) NOT NULL);
CREATE TABLE "django_migrations" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "app" varchar(255) NOT NULL, "name" varchar(255) NOT NULL, "applied" datetime NOT NULL);
INSERT INTO "django_migrations" VALUES(1,'contenttypes','0001_initial','2027-01-01 03:36:25.392154');
INSERT INTO "django_migrations" VALUES(2,'auth','0001_initial','2027-01-01 03:36:25.415946');
INSERT INTO "django_migrations" VALUES(3,'accounts','0001_initial','2027-01-01 03:36:25.431202');
INSERT INTO "django_migrations" VALUES(4,'admin','0001_initial','2027-01-01 03:36:25.445985');
INSERT INTO "django_migrations" VALUES(5,'admin','0002_logentry_remove_auto_add','2027-01-01 03:36:25.466896');
INSERT INTO "django_migrations" VALUES(6,'admin','0003_logentry_add_action_flag_choices','2027-01-01 03:36:25.480811');
INSERT INTO "django_migrations" VALUES(7,'contenttypes','0002_remove_content_type_name','2027-01-01 03:36:25.507483');
INSERT INTO "django_migrations" VALUES(8,'auth','0002_alter_permission_name_max_length','2027-01-01 03:36:25.523588');
INSERT INTO "django_migrations" VALUES(9,'auth','0003_alter_user_email_max_length','2027-01-01 03:36:25.542487');
INSERT INTO "django_migrations" VALUES(10,'auth','0004_alter_user_username_opts','2027-01-01 03:36:25.552076');
INSERT INTO "django_migrations" VALUES(11,'auth','0005_alter_user_last_login_null','2027-01-01 03:36:25.567670');
INSERT INTO "django_migrations" VALUES(12,'auth','0006_require_contenttypes_0002','2027-01-01 03:36:25.568239');
INSERT INTO "django_migrations" VALUES(13,'auth','0007_alter_validators_add_error_messages','2027-01-01 03:36:25.581875');
INSERT INTO "django_migrations" VALUES(14,'auth','0008_alter_user_username_max_length','2027-01-01 03:36:25.597536');
INSERT INTO "django_migrations" VALUES(15,'auth','0009_alter_user_last_name_max_length','2027-01-01 03:36:25.612692');
INSERT INTO "django_migrations" VALUES(16,'auth','0010_alter_group_name_max_length','2027-01-01 03:36:25.628532');
INSERT INTO "django_migrations" VALUES(17,'auth','0011_update_proxy_permissions','2027-01-01 03:36:25.640022');
INSERT INTO "django_migrations" VALUES(18,'auth','0012_alter_user_first_name_max_length','2027-01-01 03:36:25.655968');
INSERT INTO "django_migrations" VALUES(19,'jobs','0001_initial','2027-01-01 03:36:25.719237');
INSERT INTO "django_migrations" VALUES(20,'classifiers','0001_initial','2027-01-01 03:36:25.774530');
INSERT INTO "django_migrations" VALUES(21,'topologies','0001_initial','2027-01-01 03:36:25.830938');
INSERT INTO "django_migrations" VALUES(22,'reductions','0001_initial','2027-01-01 03:36:25.999807');
INSERT INTO "django_migrations" VALUES(23,'sessions','0001_initial','2027-01-01 03:36:26.005839');
CREATE TABLE "django_session" ("session_key" varchar(40) NOT NULL PRIMARY KEY, "session_data" text NOT NULL, "expire_date" datetime NOT NULL);
CREATE TABLE "jobs_block" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "name" varchar(100) NOT NULL, "size" integer unsigned NOT NULL CHECK ("size" >= 0), "content" BLOB NOT NULL, "job_id" bigint NOT NULL REFERENCES "jobs_job" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "jobs_block" VALUES(1,'json',474,X'7801654FD16A8430107CF72B244FE7E1B5E66A3DDA5F39AC44DD2B722691642D57C47FEF6ED2825224C2CCCECCEE2CE2669D56D87C81F38335E23D9579920AAD3C1243F02A5AFBB8CA3C7CB5C8D3800BC2F46A51B3DA413F7748F66048D27411A8DC2720F983FCBCB17B5438B330DAA0E74C5AA6995BF6DB48743AF4A7D7ECD9FFDB4CB3F248C3978CFF2439F8237E9C19545926D6359CE6E798BBF29DFE5BB7768CADC2DA908AB184E26B97A09BDCA0819099C7F1D7A701DD00C11A728DC50DD2B687716BA08EB10E4C83A721037929A9E9342AE39B9BB3BAF973157B1A1EAAE35BCA6ACFB7D6DE8966B587CE9A9E438B27595DDE5808EADEE896F7C8725D931FAE678757',1);
INSERT INTO "jobs_block" VALUES(2,'pack',662,X'78018551D16E8230147DF72B4C9FC4C0D62A62B67D0A61A4485D88949AB62C2CC47FDF3D8539750F834039E79E73CF2DCD45BC1CD9D1582D7DF9A9AC6B4CC75E97C4322D9D278250CE2A33E4220E77C1A806CC09D353B08208ABEAFEE0C91CF423F3D27E284FDE20DDDC589D97BE876AF2A81AFD2848831B2F177473FD8CF0FDA52BD34E6304AD0B86902A91305E4875B68D5604BABE6D279356DE362AF8D0B233FE176853ABF6464D238574A6CE8DA31A80D8A7E8DBCACE95476B74F963E2F7B41AE40163A4D93D5F1973221A6AA70EA6ABD1943F896CFF02A192A75257C811296D7A91FFFDC9C9AA4E76D133F69BB3840F021B9F1652E33078CCDF921D96985351D046510827433811055DE0EECE8BBAA46BEABD8DF0A684955BFBF70D401645218D0FE94318323040B29943E6F4EC9A4E6953FC5CD95E2B0F85FF062E16DF08A0AF6D',1);
CREATE TABLE "jobs_event" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "number" integer unsigned NOT NULL CHECK ("number" >= 0), "text" text NOT NULL, "job_id" bigint NOT NULL REFERENCES "jobs_job" ("id") DEFERRABLE INITIALLY DEFERRED, CONSTRAINT "one_event_per_number" UNIQUE ("job_id", "number"));
INSERT INTO "jobs_event" VALUES(1,1,'{"type":"start","attempt":1,"worker":"worker:1"}',1);
INSERT INTO "jobs_event" VALUES(2,2,'{"type":"sample","frontier":0,"episodes":0,"memory_mb":91,"seconds":2.58}',1);
INSERT INTO "jobs_event" VALUES(3,3,'{"type":"episode","family":"box","integral":"2,1,1,1","sector":15,"weight":[5,0],"prime":"562949951324129","finder":"exact","from_book":false,"origin":"3,1,1,1","step_count":1,"steps":[{"target":"2,1,1,1","identity":"dk.p3","seed":"1,1,1,1","weight":[5,0],"term_count":7,"in_sector":1,"appeared_count":7,"cancelled_count":0,"cancelled":[],"terms":[["1,2,1,1","-114300663024160",1],["2,1,0,1","-188868499613344",1],["1,2,0,1","-188868499613344",1],["1,1,0,2","-188868499613344",1],["2,1,1,0","188868499613344",1],["1,2,1,0","188868499613344",1],["1,1,2,0","188868499613344",1]],"options":[],"beam_size":0,"beam":[]}]}',1);
CREATE TABLE "jobs_job" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "kind" varchar(20) NOT NULL, "quick" bool NOT NULL, "state" varchar(10) NOT NULL, "error" text NOT NULL, "progress" text NOT NULL CHECK ((JSON_VALID("progress") OR "progress" IS NULL)), "worker" varchar(300) NOT NULL, "attempt" integer unsigned NOT NULL CHECK ("attempt" >= 0), "losses" integer unsigned NOT NULL CHECK ("losses" >= 0), "created" datetime NOT NULL, "started" datetime NULL, "heartbeat" datetime NULL, "finished" datetime NULL, "owner_id" integer NULL REFERENCES "auth_user" ("id") DEFERRABLE INITIALLY DEFERRED, "parent_id" bigint NULL REFERENCES "jobs_job" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "jobs_job" VALUES(1,'reduction',0,'done','','{"stage": "export", "sectors": [["box", 11, 28], ["box", 10, 27], ["box", 14, 26], ["box", 7, 26], ["box", 5, 25], ["box", 13, 22], ["box", 15, 20]], "done": 0, "total": 0, "frontier": 0, "sector_count": 7, "episodes": 174, "plans_from_model": 0, "plans_from_exact": 46, "plans_from_book": 0, "seconds": 0.1679, "peak_mb": 114, "memory_mb": 91}','worker:1',1,0,'2027-01-01 03:36:26.248143','2027-01-01 03:36:26.261','2027-01-01 03:36:29.125','2027-01-01 03:36:29.125',1,NULL);
CREATE TABLE "jobs_piece" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "name" varchar(100) NOT NULL, "question" text NOT NULL, "attempt" integer unsigned NOT NULL CHECK ("attempt" >= 0), "done" bool NOT NULL, "job_id" bigint NOT NULL REFERENCES "jobs_job" ("id") DEFERRABLE INITIALLY DEFERRED, "taker_id" bigint NULL REFERENCES "jobs_job" ("id") DEFERRABLE INITIALLY DEFERRED, CONSTRAINT "one_piece_per_name" UNIQUE ("job_id", "name"));
CREATE TABLE "reductions_export" ("job_ptr_id" bigint NOT NULL PRIMARY KEY REFERENCES "jobs_job" ("id") DEFERRABLE INITIALLY DEFERRED, "format" varchar(20) NOT NULL, "source_id" bigint NOT NULL REFERENCES "reductions_reduction" ("job_ptr_id") DEFERRABLE INITIALLY DEFERRED, CONSTRAINT "one_export_per_format" UNIQUE ("source_id", "format"));
CREATE TABLE "reductions_helper" ("job_ptr_id" bigint NOT NULL PRIMARY KEY REFERENCES "jobs_job" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "reductions_reduction" ("job_ptr_id" bigint NOT NULL PRIMARY KEY REFERENCES "jobs_job" ("id") DEFERRABLE INITIALLY DEFERRED, "families_yaml" text NOT NULL, "kinematics_yaml" text NOT NULL, "mode" varchar(10) NOT NULL, "name" varchar(100) NOT NULL, "caption" varchar(300) NOT NULL, "targets" text NOT NULL, "job_file" text NOT NULL, "job_lists" text NOT NULL CHECK ((JSON_VALID("job_lists") OR "job_lists" IS NULL)), "derive_by" text NOT NULL, "at" text NOT NULL, "prime" bigint NULL, "keep_scale" bool NOT NULL, "symmetries" bool NOT NULL, "preferred" text NOT NULL, "strategy" varchar(10) NOT NULL, "beam_width" integer unsigned NULL CHECK ("beam_width" >= 0), "fresh_book" bool NOT NULL, "certificate" bool NOT NULL, "threads" integer unsigned NULL CHECK ("threads" >= 0), "max_memory_mb" integer unsigned NULL CHECK ("max_memory_mb" >= 0), "workers" integer unsigned NULL CHECK ("workers" >= 0), "summary" text NULL CHECK ((JSON_VALID("summary") OR "summary" IS NULL)), "model_id" bigint NULL REFERENCES "classifiers_modelversion" ("id") DEFERRABLE INITIALLY DEFERRED, "topology_id" bigint NULL REFERENCES "topologies_topology" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "reductions_reduction" VALUES(1,'# The massless one-loop box with four light-like legs.
integralfamilies:
  - name: box
    loop_momenta: [k]
    top_level_sectors: [15]
    propagators:
      - ["k", 0]
      - ["k+p1", 0]
      - ["k+p1+p2", 0]
      - ["k-p4", 0]
','kinematics:
  incoming_momenta: [p1, p2, p3, p4]
  momentum_conservation: [p4, -p1-p2-p3]
  kinematic_invariants:
    - [s, 2]
    - [t, 2]
  scalarproduct_rules:
    - [[p1, p1], 0]
    - [[p2, p2], 0]
    - [[p3, p3], 0]
    - [[p4, p4], 0]
    - [[p1+p2, p1+p2], s]
    - [[p2+p3, p2+p3], t]
','targets','my box','box[2,1,1,1]','box[2,1,1,1]','','{}','','',NULL,0,1,'','exact',NULL,0,0,NULL,NULL,NULL,'{"target_count": 1, "statuses": {"reduced": 1}, "master_count": 2, "symmetry_count": 0, "stats": {"episodes": 174, "plans_from_model": 0, "plans_from_exact": 46, "plans_from_book": 0, "seconds": 0.1679, "peak_mb": 114}, "masters": ["box[1,1,1,1]", "box[0,1,0,1]"], "symmetries": [], "notes": [], "missing_downloads": [], "on_request": ["text", "mathematica", "form", "formfill", "fire", "latex"], "problems": {"box": 1}, "job_paths": {}}',NULL,1);
CREATE TABLE "reductions_row" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "target" text NOT NULL, "status" varchar(10) NOT NULL, "terms" text NOT NULL CHECK ((JSON_VALID("terms") OR "terms" IS NULL)), "omitted" integer unsigned NOT NULL CHECK ("omitted" >= 0), "reduction_id" bigint NOT NULL REFERENCES "reductions_reduction" ("job_ptr_id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "reductions_row" VALUES(1,'box[2,1,1,1]','reduced','[["box[1,1,1,1]", "-(d-5)/s"], ["box[0,1,0,1]", "4*(d-3)*(d-5)/(s*t^2*(d-6))"]]',0,1);
CREATE TABLE "reductions_workedexample" ("job_ptr_id" bigint NOT NULL PRIMARY KEY REFERENCES "jobs_job" ("id") DEFERRABLE INITIALLY DEFERRED, "model_id" bigint NOT NULL UNIQUE REFERENCES "classifiers_modelversion" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "topologies_planbook" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "name" varchar(200) NOT NULL UNIQUE, "content" BLOB NOT NULL);
CREATE TABLE "topologies_survey" ("job_ptr_id" bigint NOT NULL PRIMARY KEY REFERENCES "jobs_job" ("id") DEFERRABLE INITIALLY DEFERRED, "families_yaml" text NOT NULL, "kinematics_yaml" text NOT NULL, "found" text NULL CHECK ((JSON_VALID("found") OR "found" IS NULL)), "topology_id" bigint NOT NULL UNIQUE REFERENCES "topologies_topology" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "topologies_topology" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "name" varchar(100) NOT NULL, "families_yaml" text NOT NULL, "kinematics_yaml" text NOT NULL, "fields" text NULL CHECK ((JSON_VALID("fields") OR "fields" IS NULL)), "outline" text NOT NULL CHECK ((JSON_VALID("outline") OR "outline" IS NULL)), "sample_targets" text NOT NULL, "changed" datetime NOT NULL, "owner_id" integer NULL REFERENCES "auth_user" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "topologies_topology" VALUES(1,'my box','# The massless one-loop box with four light-like legs.
integralfamilies:
  - name: box
    loop_momenta: [k]
    top_level_sectors: [15]
    propagators:
      - ["k", 0]
      - ["k+p1", 0]
      - ["k+p1+p2", 0]
      - ["k-p4", 0]
','kinematics:
  incoming_momenta: [p1, p2, p3, p4]
  momentum_conservation: [p4, -p1-p2-p3]
  kinematic_invariants:
    - [s, 2]
    - [t, 2]
  scalarproduct_rules:
    - [[p1, p1], 0]
    - [[p2, p2], 0]
    - [[p3, p3], 0]
    - [[p4, p4], 0]
    - [[p1+p2, p1+p2], s]
    - [[p2+p3, p2+p3], t]
',NULL,'{"symbols": ["d", "s", "t"], "unit": null, "legs": ["p1", "p2", "p3", "p4"], "products": ["p1^2=0", "p1\u00b7p2=s/2", "p1\u00b7p3=-(s+t)/2", "p2^2=0", "p2\u00b7p3=t/2", "p3^2=0"], "families": [{"name": "box", "loops": ["k"], "lines": [{"text": "k^2", "cut": false, "numerator": false}, {"text": "(k+p1)^2", "cut": false, "numerator": false}, {"text": "(k+p1+p2)^2", "cut": false, "numerator": false}, {"text": "(k-p4)^2", "cut": false, "numerator": false}], "propagators": 4, "drawing": {"edges": [{"number": 1, "path": "M130.2,60.2 C130.2,93.4 130.2,126.6 130.2,159.8", "label": {"x": 119.2, "y": 110.0}, "massive": false, "cut": false}, {"number": 2, "path": "M130.2,60.2 C163.4,60.2 196.6,60.2 229.8,60.2", "label": {"x": 180.0, "y": 49.2}, "massive": false, "cut": false}, {"number": 3, "path": "M229.8,60.2 C229.8,93.4 229.8,126.6 229.8,159.8", "label": {"x": 240.8, "y": 110.0}, "massive": false, "cut": false}, {"number": 4, "path": "M130.2,159.8 C163.4,159.8 196.6,159.8 229.8,159.8", "label": {"x": 180.0, "y": 170.8}, "massive": false, "cut": false}], "legs": [{"start": {"x": 130.2, "y": 60.2}, "end": {"x": 96.4, "y": 26.4}, "label": {"x": 86.5, "y": 17.9}, "name": "p1"}, {"start": {"x": 130.2, "y": 159.8}, "end": {"x": 96.4, "y": 193.6}, "label": {"x": 86.5, "y": 202.1}, "name": "p4"}, {"start": {"x": 229.8, "y": 60.2}, "end": {"x": 263.6, "y": 26.4}, "label": {"x": 273.5, "y": 17.9}, "name": "p2"}, {"start": {"x": 229.8, "y": 159.8}, "end": {"x": 263.6, "y": 193.6}, "label": {"x": 273.5, "y": 202.1}, "name": "p3"}], "vertices": [{"x": 130.2, "y": 60.2}, {"x": 130.2, "y": 159.8}, {"x": 229.8, "y": 60.2}, {"x": 229.8, "y": 159.8}]}}], "more": 0}','','2027-01-01 03:36:26.190743',1);
CREATE UNIQUE INDEX "auth_group_permissions_group_id_permission_id_0cd325b0_uniq" ON "auth_group_permissions" ("group_id", "permission_id");
CREATE INDEX "auth_group_permissions_group_id_b120cbf9" ON "auth_group_permissions" ("group_id");
CREATE INDEX "auth_group_permissions_permission_id_84c5c92e" ON "auth_group_permissions" ("permission_id");
CREATE UNIQUE INDEX "auth_user_groups_user_id_group_id_94350c0c_uniq" ON "auth_user_groups" ("user_id", "group_id");
CREATE INDEX "auth_user_groups_user_id_6a12ed8b" ON "auth_user_groups" ("user_id");
CREATE INDEX "auth_user_groups_group_id_97559544" ON "auth_user_groups" ("group_id");
CREATE UNIQUE INDEX "auth_user_user_permissions_user_id_permission_id_14a6b632_uniq" ON "auth_user_user_permissions" ("user_id", "permission_id");
CREATE INDEX "auth_user_user_permissions_user_id_a95ead1b" ON "auth_user_user_permissions" ("user_id");
CREATE INDEX "auth_user_user_permissions_permission_id_1fbb5f2c" ON "auth_user_user_permissions" ("permission_id");
CREATE INDEX "accounts_token_owner_id_5fbb482f" ON "accounts_token" ("owner_id");
CREATE INDEX "django_admin_log_content_type_id_c4bce8eb" ON "django_admin_log" ("content_type_id");
CREATE INDEX "django_admin_log_user_id_c564eba6" ON "django_admin_log" ("user_id");
CREATE UNIQUE INDEX "django_content_type_app_label_model_76bd3d3b_uniq" ON "django_content_type" ("app_label", "model");
CREATE UNIQUE INDEX "auth_permission_content_type_id_codename_01ab375a_uniq" ON "auth_permission" ("content_type_id", "codename");
CREATE INDEX "auth_permission_content_type_id_2f476e4b" ON "auth_permission" ("content_type_id");
CREATE INDEX "jobs_job_state_6ec9b5f7" ON "jobs_job" ("state");
CREATE INDEX "jobs_job_owner_id_4c884775" ON "jobs_job" ("owner_id");
CREATE INDEX "jobs_job_parent_id_675bb714" ON "jobs_job" ("parent_id");
CREATE INDEX "jobs_block_job_id_cbca35_idx" ON "jobs_block" ("job_id", "name");
CREATE INDEX "jobs_piece_taker_id_8d74c0e1" ON "jobs_piece" ("taker_id");
CREATE INDEX "jobs_piece_job_id_0955c8_idx" ON "jobs_piece" ("job_id", "done");
CREATE UNIQUE INDEX "one_default" ON "classifiers_modelversion" ("is_default") WHERE "is_default";
CREATE INDEX "classifiers_comparison_first_id_55df3f2d" ON "classifiers_comparison" ("first_id");
CREATE INDEX "classifiers_comparison_second_id_636cb470" ON "classifiers_comparison" ("second_id");
CREATE INDEX "classifiers_training_result_id_5e5d7e37" ON "classifiers_training" ("result_id");
CREATE INDEX "classifiers_training_start_from_id_0ff10ada" ON "classifiers_training" ("start_from_id");
CREATE INDEX "topologies_topology_owner_id_ca5f253f" ON "topologies_topology" ("owner_id");
CREATE INDEX "reductions_reduction_model_id_c1ded879" ON "reductions_reduction" ("model_id");
CREATE INDEX "reductions_reduction_topology_id_5800ccb1" ON "reductions_reduction" ("topology_id");
CREATE INDEX "reductions_row_reduction_id_6f444099" ON "reductions_row" ("reduction_id");
CREATE INDEX "reductions_export_source_id_e1ee4e33" ON "reductions_export" ("source_id");
CREATE INDEX "django_session_expire_date_a5c62663" ON "django_session" ("expire_date");
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('django_migrations',23);
INSERT INTO "sqlite_sequence" VALUES('django_admin_log',0);
INSERT INTO "sqlite_sequence" VALUES('django_content_type',22);
INSERT INTO "sqlite_sequence" VALUES('auth_permission',88);
INSERT INTO "sqlite_sequence" VALUES('auth_group',0);
INSERT INTO "sqlite_sequence" VALUES('auth_user',1);
INSERT INTO "sqlite_sequence" VALUES('accounts_token',1);
INSERT INTO "sqlite_sequence" VALUES('topologies_topology',1);
INSERT INTO "sqlite_sequence" VALUES('jobs_job',1);
INSERT INTO "sqlite_sequence" VALUES('jobs_event',25);
INSERT INTO "sqlite_sequence" VALUES('topologies_planbook',1);
INSERT INTO "sqlite_sequence" VALUES('jobs_block',2);
INSERT INTO "sqlite_sequence" VALUES('reductions_row',1);
COMMIT;
