BEGIN TRANSACTION;
CREATE TABLE failure (
	id INTEGER NOT NULL, 
	result_id INTEGER NOT NULL, 
	tries INTEGER NOT NULL, 
	seeds TEXT NOT NULL, 
	signature TEXT NOT NULL, 
	excerpt TEXT NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(result_id) REFERENCES result (id) ON DELETE CASCADE
);
INSERT INTO "failure" VALUES(1,1,1,'[]','{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}','E  the excerpt');
INSERT INTO "failure" VALUES(2,2,1,'[]','{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "file": "tests/test_net.py", "line": 12, "function": "test_adopted", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}','E  the excerpt');
INSERT INTO "failure" VALUES(3,3,1,'[]','{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "file": "tests/test_ops.py", "line": 12, "function": "test_matmul", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}','E  the excerpt');
INSERT INTO "failure" VALUES(4,4,1,'[]','{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}','E  the excerpt');
INSERT INTO "failure" VALUES(5,5,1,'[]','{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "file": "tests/test_net.py", "line": 12, "function": "test_declined", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}','E  the excerpt');
INSERT INTO "failure" VALUES(6,6,1,'[]','{"exception": "KeyError", "message": "''price''", "file": "shop/csv.py", "line": 3, "function": "read"}','E  the excerpt');
INSERT INTO "failure" VALUES(7,7,1,'[]','{"exception": "KeyError", "message": "''price''", "file": "shop/json.py", "line": 8, "function": "read"}','E  the excerpt');
INSERT INTO "failure" VALUES(8,8,1,'[]','{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}','E  the excerpt');
INSERT INTO "failure" VALUES(9,9,1,'[]','{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "file": "tests/test_ops.py", "line": 12, "function": "test_matmul", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}','E  the excerpt');
INSERT INTO "failure" VALUES(10,10,1,'[]','{"exception": "KeyError", "message": "''price''", "file": "shop/csv.py", "line": 3, "function": "read"}','E  the excerpt');
INSERT INTO "failure" VALUES(11,11,1,'[]','{"exception": "KeyError", "message": "''price''", "file": "shop/json.py", "line": 8, "function": "read"}','E  the excerpt');
INSERT INTO "failure" VALUES(12,12,1,'[]','{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}','E  the excerpt');
INSERT INTO "failure" VALUES(13,13,1,'[]','{"exception": "KeyError", "message": "''price''", "file": "shop/csv.py", "line": 3, "function": "read"}','E  the excerpt');
INSERT INTO "failure" VALUES(14,14,1,'[]','{"exception": "KeyError", "message": "''price''", "file": "shop/json.py", "line": 8, "function": "read"}','E  the excerpt');
INSERT INTO "failure" VALUES(15,15,1,'[]','{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}','E  the excerpt');
INSERT INTO "failure" VALUES(16,16,1,'[]','{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}','E  the excerpt');
INSERT INTO "failure" VALUES(17,17,1,'[]','{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "file": "tests/test_net.py", "line": 12, "function": "test_declined", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}','E  the excerpt');
INSERT INTO "failure" VALUES(18,18,1,'[]','{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "file": "tests/test_ops.py", "line": 12, "function": "test_matmul", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}','E  the excerpt');
INSERT INTO "failure" VALUES(19,19,1,'[]','{"exception": "KeyError", "message": "''price''", "file": "shop/csv.py", "line": 3, "function": "read"}','E  the excerpt');
INSERT INTO "failure" VALUES(20,20,1,'[]','{"exception": "KeyError", "message": "''price''", "file": "shop/json.py", "line": 8, "function": "read"}','E  the excerpt');
INSERT INTO "failure" VALUES(21,21,1,'[]','{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}','E  the excerpt');
INSERT INTO "failure" VALUES(22,22,1,'[]','{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}','E  the excerpt');
INSERT INTO "failure" VALUES(23,23,1,'[]','{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "file": "tests/test_net.py", "line": 12, "function": "test_adopted", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}','E  the excerpt');
INSERT INTO "failure" VALUES(24,24,1,'[]','{"exception": "KeyError", "message": "''price''", "file": "shop/csv.py", "line": 3, "function": "read"}','E  the excerpt');
INSERT INTO "failure" VALUES(25,25,1,'[]','{"exception": "KeyError", "message": "''price''", "file": "shop/json.py", "line": 8, "function": "read"}','E  the excerpt');
INSERT INTO "failure" VALUES(26,26,1,'[]','{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}','E  the excerpt');
INSERT INTO "failure" VALUES(27,27,1,'[]','{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}','E  the excerpt');
INSERT INTO "failure" VALUES(28,28,1,'[]','{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "file": "tests/test_ops.py", "line": 12, "function": "test_matmul", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}','E  the excerpt');
INSERT INTO "failure" VALUES(29,29,1,'[]','{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "file": "tests/test_ops.py", "line": 12, "function": "test_matmul", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}','E  the excerpt');
INSERT INTO "failure" VALUES(30,30,1,'[]','{"kind": "nan", "message": "nan é", "max_abs": "inf"}','E  the excerpt');
INSERT INTO "failure" VALUES(31,31,1,'[]','{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "file": "tests/test_dots.py", "line": 9, "function": "test_dot", "rtol": 1e-05, "atol": 0.0, "max_abs": 2.1e-08, "max_rel": 0.0004, "mismatched": 1, "total": 12, "details": {"maxima": "violations", "source": "assert_allclose(got, want, rtol=1e-5)"}}','tests/test_dots.py:9: in test_dot
    assert_allclose(got, want, rtol=1e-5)
E   AssertionError:
E   Not equal to tolerance rtol=1e-05, atol=0
E   Mismatched elements: 1 / 12 (8.33%)
E   Max absolute difference among violations: 2.1e-08
E   Max relative difference among violations: 0.0004');
INSERT INTO "failure" VALUES(32,32,2,'[204, 17]','{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "file": "tests/test_ops.py", "line": 12, "function": "test_matmul", "rtol": 1e-05, "atol": 0.0, "max_abs": 4e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}','E  the worst');
CREATE TABLE file (
	id INTEGER NOT NULL, 
	job_id INTEGER NOT NULL, 
	digest TEXT NOT NULL, 
	name TEXT NOT NULL, 
	runners TEXT NOT NULL, 
	passed BLOB NOT NULL, 
	skipped BLOB NOT NULL, 
	covered BLOB NOT NULL, 
	unnamed_passed BIGINT NOT NULL, 
	unnamed_skipped BIGINT NOT NULL, 
	unnamed_failed BIGINT NOT NULL, 
	problems TEXT NOT NULL, 
	gated BOOLEAN NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (job_id, digest), 
	FOREIGN KEY(job_id) REFERENCES job (id) ON DELETE CASCADE
);
INSERT INTO "file" VALUES(1,1,'log','','[]',X'3B3000000100000700010001000700',X'3A30000000000000',X'3A30000000000000',0,0,0,'[]',1);
INSERT INTO "file" VALUES(2,2,'log','','[]',X'3A30000001000000000004001000000001000200030005000700',X'3A30000000000000',X'3A30000000000000',0,0,0,'[]',1);
INSERT INTO "file" VALUES(3,3,'log','','[]',X'3A300000010000000000050010000000010002000300050006000800',X'3A30000000000000',X'3A30000000000000',0,0,0,'[]',1);
INSERT INTO "file" VALUES(4,4,'log','','[]',X'3A3000000100000000000300100000000100050006000700',X'3A30000000000000',X'3A30000000000000',0,0,0,'[]',1);
INSERT INTO "file" VALUES(5,5,'log','','[]',X'3A30000001000000000004001000000001000500060007000800',X'3A30000000000000',X'3A30000000000000',0,0,0,'[]',1);
INSERT INTO "file" VALUES(6,6,'log','','[]',X'3A30000001000000000001001000000001000600',X'3A30000000000000',X'3A30000000000000',0,0,0,'[]',1);
INSERT INTO "file" VALUES(7,7,'log','','[]',X'3A300000010000000000020010000000010007000800',X'3A30000000000000',X'3A30000000000000',0,0,0,'[]',1);
INSERT INTO "file" VALUES(8,8,'log','','[]',X'3A300000010000000000020010000000010006000700',X'3A30000000000000',X'3A30000000000000',0,0,0,'[]',1);
INSERT INTO "file" VALUES(9,9,'log','','[]',X'3A3000000100000000000000100000000100',X'3A30000000000000',X'3A30000000000000',0,0,0,'[]',1);
INSERT INTO "file" VALUES(10,10,'log','','[]',X'3A3000000100000000000000100000000100',X'3A3000000100000000000000100000000900',X'3A30000000000000',0,0,0,'[{"flaw": "cut_short", "detail": "never printed its closing line"}]',1);
INSERT INTO "file" VALUES(11,12,'b0d9c5a2b6b0253aa069f232d37d8638e026f82c337f40ec4d2cbb338adeba1a','dots.log','["pytest"]',X'3A30000000000000',X'3A30000000000000',X'3A30000000000000',2,0,0,'[]',0);
INSERT INTO "file" VALUES(12,13,'t','','[]',X'3A30000000000000',X'3A30000000000000',X'3A30000000000000',0,0,0,'[]',0);
CREATE TABLE flakewarden_version (
	version_num VARCHAR(32) NOT NULL, 
	PRIMARY KEY (version_num)
);
INSERT INTO "flakewarden_version" VALUES('0001');
CREATE TABLE job (
	id INTEGER NOT NULL, 
	run TEXT NOT NULL, 
	attempt BIGINT NOT NULL, 
	platform TEXT NOT NULL, 
	name TEXT NOT NULL, 
	time BIGINT NOT NULL, 
	branch TEXT, 
	"commit" TEXT, 
	edit TEXT NOT NULL, 
	origin TEXT NOT NULL, 
	pr BIGINT, 
	head TEXT, 
	fork BOOLEAN NOT NULL, 
	url TEXT, 
	seconds DOUBLE, 
	conclusion TEXT, 
	source TEXT NOT NULL, 
	source_id TEXT NOT NULL, 
	gap TEXT, 
	PRIMARY KEY (id), 
	UNIQUE (run, attempt, platform, name)
);
INSERT INTO "job" VALUES(1,'1',1,'rocm','',1772499660000000,'main','0000000000000000000000000000000000000001','','ci',NULL,NULL,0,'https://ci.example.org/1',NULL,NULL,'','',NULL);
INSERT INTO "job" VALUES(2,'2',1,'rocm','',1772499720000000,'main','0000000000000000000000000000000000000002','','ci',NULL,NULL,0,'https://ci.example.org/2',NULL,NULL,'','',NULL);
INSERT INTO "job" VALUES(3,'3',1,'rocm','',1772499780000000,'main','0000000000000000000000000000000000000003','','ci',NULL,NULL,0,'https://ci.example.org/3',NULL,NULL,'','',NULL);
INSERT INTO "job" VALUES(4,'4',1,'rocm','',1772499840000000,'main','0000000000000000000000000000000000000004','','ci',NULL,NULL,0,'https://ci.example.org/4',NULL,NULL,'','',NULL);
INSERT INTO "job" VALUES(5,'5',1,'rocm','',1772499900000000,'main','0000000000000000000000000000000000000005','','ci',NULL,NULL,0,'https://ci.example.org/5',NULL,NULL,'','',NULL);
INSERT INTO "job" VALUES(6,'6',1,'rocm','',1772499960000000,'main','0000000000000000000000000000000000000006','','ci',NULL,NULL,0,'https://ci.example.org/6',NULL,NULL,'','',NULL);
INSERT INTO "job" VALUES(7,'7',1,'rocm','',1772500020000000,'main','0000000000000000000000000000000000000007','','ci',NULL,NULL,0,'https://ci.example.org/7',NULL,NULL,'','',NULL);
INSERT INTO "job" VALUES(8,'8',1,'rocm','',1772500080000000,'main','0000000000000000000000000000000000000008','','ci',NULL,NULL,0,'https://ci.example.org/8',NULL,NULL,'','',NULL);
INSERT INTO "job" VALUES(9,'9',1,'rocm','',1772500140000000,'topic','0000000000000000000000000000000000000009','','ci',2,NULL,0,'https://ci.example.org/9',NULL,NULL,'','',NULL);
INSERT INTO "job" VALUES(10,'10',1,'rocm','',1772500200000000,'theirs','000000000000000000000000000000000000000a','','ci',90,NULL,1,'https://ci.example.org/10',NULL,NULL,'','',NULL);
INSERT INTO "job" VALUES(11,'gap',1,'cuda','',1772500200000000,NULL,NULL,'','ci',NULL,NULL,0,NULL,NULL,NULL,'','','the log has expired');
INSERT INTO "job" VALUES(12,'dots',1,'cuda','',1772500200000000,'main','dddddddddddddddddddddddddddddddddddddddd','','ci',NULL,NULL,0,NULL,NULL,NULL,'','',NULL);
INSERT INTO "job" VALUES(13,'stress',1,'rocm','',1772500200000000,NULL,'0000000000000000000000000000000000000008','','local',NULL,NULL,0,NULL,NULL,NULL,'','',NULL);
CREATE TABLE note (
	kind TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (kind, "key")
);
INSERT INTO "note" VALUES('repository','name','"acme/shop"');
INSERT INTO "note" VALUES('ledger','quarantine','{"version": 1, "time": "2026-03-03T01:12:05+00:00", "text": "# Tests that still run, but that `flakewarden gate` excuses when they fail in the way that is known.\n# To switch a test on again, delete its table.\nversion = 1\n\n[[quarantine]]\ntest = \"tests/test_ops.py::test_matmul\"\nplatform = \"rocm\"\nfailure = \"Not equal to tolerance rtol=1e-05, atol=0 (tests/test_ops.py:12)\"\nfingerprint = \"ea2e347d97240e0e\"\nmax_error = 4e-06\nmax_mismatched = 20\nrtol = 1e-05\nissue = \"#6\"\ndate = 2026-03-03\n"}');
INSERT INTO "note" VALUES('ledger','actions','[{"time": "2026-03-03T01:11:00+00:00", "action": "open_issue", "title": "Broken test: tests/test_fft.py::test_rfft and 1 more on rocm", "reason": "Failed the last 7 runs on the default branch. The first bad commit is 0000000000; it last passed at 0000000000.", "tests": ["tests/test_fft.py::test_rfft", "tests/test_zoom.py::test_zoom"], "platform": "rocm", "number": 3, "url": "https://github.example.org/acme/shop/issues/3", "confirmed": true}, {"time": "2026-03-03T01:11:00+00:00", "action": "open_issue", "title": "Broken test: tests/test_io.py::test_load[csv] on rocm", "reason": "Failed the last 5 runs on the default branch. The first bad commit is 0000000000; it last passed at 0000000000.", "tests": ["tests/test_io.py::test_load[csv]"], "platform": "rocm", "number": 4, "url": "https://github.example.org/acme/shop/issues/4", "confirmed": true}, {"time": "2026-03-03T01:11:00+00:00", "action": "open_issue", "title": "Broken test: tests/test_io.py::test_load[json] on rocm", "reason": "Failed the last 5 runs on the default branch. The first bad commit is 0000000000; it last passed at 0000000000.", "tests": ["tests/test_io.py::test_load[json]"], "platform": "rocm", "number": 5, "url": "https://github.example.org/acme/shop/issues/5", "confirmed": true}, {"time": "2026-03-03T01:11:00+00:00", "action": "open_issue", "title": "Flaky test: tests/test_ops.py::test_matmul on rocm", "reason": "Failed 4 of 12 runs and 2 of 100 trial runs. It both failed and passed on the same code 4 times, last at 0000000000.", "tests": ["tests/test_ops.py::test_matmul"], "platform": "rocm", "number": 6, "url": "https://github.example.org/acme/shop/issues/6", "confirmed": true}, {"time": "2026-03-03T01:11:00+00:00", "action": "adopt_issue", "title": "[Flaky Test] test_adopted", "reason": "Failed 2 of 10 runs. It both failed and passed on the same code 2 times, last at 0000000000. It has passed 1 run since; 162 would rule out its old rate.", "tests": ["tests/test_net.py::test_adopted"], "platform": "rocm", "number": 1, "url": null, "confirmed": true}, {"time": "2026-03-03T01:11:00+00:00", "action": "open_issue", "title": "Flaky test: tests/test_net.py::test_declined on rocm", "reason": "Failed 2 of 10 runs. It both failed and passed on the same code 2 times, last at 0000000000. It has passed 2 runs since; 143 would rule out its old rate.", "tests": ["tests/test_net.py::test_declined"], "platform": "rocm", "number": 7, "url": "https://github.example.org/acme/shop/issues/7", "confirmed": true}, {"time": "2026-03-03T01:11:00+00:00", "action": "open_pr", "title": "Quarantine flaky tests/test_ops.py::test_matmul on rocm", "reason": "Failed 4 of 12 runs and 2 of 100 trial runs. It both failed and passed on the same code 4 times, last at 0000000000.", "tests": ["tests/test_ops.py::test_matmul"], "platform": "rocm", "number": 8, "url": "https://github.example.org/acme/shop/issues/8", "confirmed": true}, {"time": "2026-03-03T01:11:00+00:00", "action": "comment", "title": "Test failures of pull request 2", "reason": "1 failure: 1 flake.", "tests": ["tests/test_ops.py::test_matmul"], "platform": null, "number": 2, "url": null, "confirmed": true}, {"time": "2026-03-03T01:12:05+00:00", "action": "reply", "title": "/flakewarden ignore", "reason": "maintainer asked.", "tests": ["tests/test_ops.py::test_add"], "platform": null, "number": 2, "url": null, "confirmed": true}, {"time": "2026-03-03T01:12:05+00:00", "action": "reply", "title": "/flakewarden stress", "reason": "maintainer asked.", "tests": ["tests/test_ops.py::test_matmul"], "platform": null, "number": 6, "url": null, "confirmed": true}, {"time": "2026-03-03T01:12:05+00:00", "action": "start_trial", "title": "Trial 1a02e773d62c (stress) of 1 test on rocm", "reason": "maintainer asked.", "tests": ["tests/test_ops.py::test_matmul"], "platform": "rocm", "number": null, "url": null, "confirmed": true}, {"time": "2026-03-03T01:12:05+00:00", "action": "update_issue", "title": "Flaky test: tests/test_ops.py::test_matmul on rocm", "reason": "Failed 4 of 12 runs and 2 of 100 trial runs. It both failed and passed on the same code 4 times, last at 0000000000.", "tests": ["tests/test_ops.py::test_matmul"], "platform": null, "number": 6, "url": "https://github.example.org/acme/shop/issues/6", "confirmed": true}, {"time": "2026-03-03T01:12:05+00:00", "action": "update_comment", "title": "Test failures of pull request 2", "reason": "1 failure: 1 flake.", "tests": ["tests/test_ops.py::test_matmul"], "platform": null, "number": 2, "url": null, "confirmed": true}, {"time": "2026-03-03T01:12:05+00:00", "action": "digest", "title": "Flaky tests: the weekly digest", "reason": "It was asked for.", "tests": [], "platform": null, "number": 9, "url": "https://github.example.org/acme/shop/issues/9", "confirmed": true}]');
INSERT INTO "note" VALUES('ledger','issues','{"tests/test_net.py::test_declined": {"number": 7, "url": "https://github.example.org/acme/shop/issues/7"}, "tests/test_net.py::test_adopted": {"number": 1, "url": "https://github.example.org/acme/shop/issues/1"}, "tests/test_ops.py::test_matmul": {"number": 6, "url": "https://github.example.org/acme/shop/issues/6"}, "tests/test_io.py::test_load[json]": {"number": 5, "url": "https://github.example.org/acme/shop/issues/5"}, "tests/test_io.py::test_load[csv]": {"number": 4, "url": "https://github.example.org/acme/shop/issues/4"}, "tests/test_fft.py::test_rfft": {"number": 3, "url": "https://github.example.org/acme/shop/issues/3"}, "tests/test_zoom.py::test_zoom": {"number": 3, "url": "https://github.example.org/acme/shop/issues/3"}}');
INSERT INTO "note" VALUES('notes','changes','7');
CREATE TABLE path (
	id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (name)
);
CREATE TABLE result (
	id INTEGER NOT NULL, 
	file_id INTEGER NOT NULL, 
	test_id INTEGER NOT NULL, 
	outcome TEXT NOT NULL, 
	passes INTEGER NOT NULL, 
	failures INTEGER NOT NULL, 
	seconds DOUBLE, 
	PRIMARY KEY (id), 
	FOREIGN KEY(file_id) REFERENCES file (id) ON DELETE CASCADE, 
	FOREIGN KEY(test_id) REFERENCES test (id)
);
INSERT INTO "result" VALUES(1,2,4,'failed',0,1,NULL);
INSERT INTO "result" VALUES(2,2,6,'passed',1,1,NULL);
INSERT INTO "result" VALUES(3,2,8,'passed',1,1,NULL);
INSERT INTO "result" VALUES(4,3,4,'failed',0,1,NULL);
INSERT INTO "result" VALUES(5,3,7,'passed',1,1,NULL);
INSERT INTO "result" VALUES(6,4,2,'failed',0,1,NULL);
INSERT INTO "result" VALUES(7,4,3,'failed',0,1,NULL);
INSERT INTO "result" VALUES(8,4,4,'failed',0,1,NULL);
INSERT INTO "result" VALUES(9,4,8,'passed',1,1,NULL);
INSERT INTO "result" VALUES(10,5,2,'failed',0,1,NULL);
INSERT INTO "result" VALUES(11,5,3,'failed',0,1,NULL);
INSERT INTO "result" VALUES(12,5,4,'failed',0,1,NULL);
INSERT INTO "result" VALUES(13,6,2,'failed',0,1,NULL);
INSERT INTO "result" VALUES(14,6,3,'failed',0,1,NULL);
INSERT INTO "result" VALUES(15,6,4,'failed',0,1,NULL);
INSERT INTO "result" VALUES(16,6,5,'failed',0,1,NULL);
INSERT INTO "result" VALUES(17,6,7,'passed',1,1,NULL);
INSERT INTO "result" VALUES(18,6,8,'passed',1,1,NULL);
INSERT INTO "result" VALUES(19,7,2,'failed',0,1,NULL);
INSERT INTO "result" VALUES(20,7,3,'failed',0,1,NULL);
INSERT INTO "result" VALUES(21,7,4,'failed',0,1,NULL);
INSERT INTO "result" VALUES(22,7,5,'failed',0,1,NULL);
INSERT INTO "result" VALUES(23,7,6,'passed',1,1,NULL);
INSERT INTO "result" VALUES(24,8,2,'failed',0,1,NULL);
INSERT INTO "result" VALUES(25,8,3,'failed',0,1,NULL);
INSERT INTO "result" VALUES(26,8,4,'failed',0,1,NULL);
INSERT INTO "result" VALUES(27,8,5,'failed',0,1,NULL);
INSERT INTO "result" VALUES(28,8,8,'passed',1,1,NULL);
INSERT INTO "result" VALUES(29,9,8,'failed',0,1,NULL);
INSERT INTO "result" VALUES(30,10,8,'failed',0,1,NULL);
INSERT INTO "result" VALUES(31,11,10,'failed',0,1,NULL);
INSERT INTO "result" VALUES(32,12,8,'passed',98,2,0.5);
CREATE TABLE test (
	id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (name)
);
INSERT INTO "test" VALUES(1,'tests/test_ops.py::test_add');
INSERT INTO "test" VALUES(2,'tests/test_io.py::test_load[csv]');
INSERT INTO "test" VALUES(3,'tests/test_io.py::test_load[json]');
INSERT INTO "test" VALUES(4,'tests/test_fft.py::test_rfft');
INSERT INTO "test" VALUES(5,'tests/test_zoom.py::test_zoom');
INSERT INTO "test" VALUES(6,'tests/test_net.py::test_adopted');
INSERT INTO "test" VALUES(7,'tests/test_net.py::test_declined');
INSERT INTO "test" VALUES(8,'tests/test_ops.py::test_matmul');
INSERT INTO "test" VALUES(9,'tests/test_ops.py::test_skipped');
INSERT INTO "test" VALUES(10,'tests/test_dots.py::test_dot');
CREATE INDEX ix_job_time ON job (time);
CREATE INDEX ix_result_file_id ON result (file_id);
CREATE INDEX ix_failure_result_id ON failure (result_id);
COMMIT;
