SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.failure (
    id integer NOT NULL,
    result_id integer NOT NULL,
    tries integer NOT NULL,
    seeds text NOT NULL,
    signature text NOT NULL,
    excerpt text NOT NULL
);
CREATE TABLE public.file (
    id integer NOT NULL,
    job_id integer NOT NULL,
    digest text NOT NULL,
    name text NOT NULL,
    runners text NOT NULL,
    passed bytea NOT NULL,
    skipped bytea NOT NULL,
    covered bytea NOT NULL,
    unnamed_passed bigint NOT NULL,
    unnamed_skipped bigint NOT NULL,
    unnamed_failed bigint NOT NULL,
    problems text NOT NULL,
    gated boolean NOT NULL
);
CREATE TABLE public.flakewarden_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.job (
    id integer NOT NULL,
    run text NOT NULL,
    attempt bigint NOT NULL,
    platform text NOT NULL,
    name text NOT NULL,
    "time" bigint NOT NULL,
    branch text,
    commit text,
    edit text NOT NULL,
    origin text NOT NULL,
    pr bigint,
    head text,
    fork boolean NOT NULL,
    url text,
    seconds double precision,
    conclusion text,
    source text NOT NULL,
    source_id text NOT NULL,
    gap text
);
CREATE TABLE public.note (
    kind text NOT NULL,
    key text NOT NULL,
    value text NOT NULL
);
CREATE TABLE public.path (
    id integer NOT NULL,
    name text NOT NULL
);
CREATE TABLE public.result (
    id integer NOT NULL,
    file_id integer NOT NULL,
    test_id integer NOT NULL,
    outcome text NOT NULL,
    passes integer NOT NULL,
    failures integer NOT NULL,
    seconds double precision
);
CREATE TABLE public.test (
    id integer NOT NULL,
    name text NOT NULL
);
INSERT INTO public.failure VALUES (1, 1, 1, '[]', '{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}', 'E  the excerpt');
INSERT INTO public.failure VALUES (2, 2, 1, '[]', '{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "file": "tests/test_net.py", "line": 12, "function": "test_adopted", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}', 'E  the excerpt');
INSERT INTO public.failure VALUES (3, 3, 1, '[]', '{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "file": "tests/test_ops.py", "line": 12, "function": "test_matmul", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}', 'E  the excerpt');
INSERT INTO public.failure VALUES (4, 4, 1, '[]', '{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}', 'E  the excerpt');
INSERT INTO public.failure VALUES (5, 5, 1, '[]', '{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "file": "tests/test_net.py", "line": 12, "function": "test_declined", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}', 'E  the excerpt');
INSERT INTO public.failure VALUES (6, 6, 1, '[]', '{"exception": "KeyError", "message": "''price''", "file": "shop/csv.py", "line": 3, "function": "read"}', 'E  the excerpt');
INSERT INTO public.failure VALUES (7, 7, 1, '[]', '{"exception": "KeyError", "message": "''price''", "file": "shop/json.py", "line": 8, "function": "read"}', 'E  the excerpt');
INSERT INTO public.failure VALUES (8, 8, 1, '[]', '{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}', 'E  the excerpt');
INSERT INTO public.failure VALUES (9, 9, 1, '[]', '{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "file": "tests/test_ops.py", "line": 12, "function": "test_matmul", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}', 'E  the excerpt');
INSERT INTO public.failure VALUES (10, 10, 1, '[]', '{"exception": "KeyError", "message": "''price''", "file": "shop/csv.py", "line": 3, "function": "read"}', 'E  the excerpt');
INSERT INTO public.failure VALUES (11, 11, 1, '[]', '{"exception": "KeyError", "message": "''price''", "file": "shop/json.py", "line": 8, "function": "read"}', 'E  the excerpt');
INSERT INTO public.failure VALUES (12, 12, 1, '[]', '{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}', 'E  the excerpt');
INSERT INTO public.failure VALUES (13, 13, 1, '[]', '{"exception": "KeyError", "message": "''price''", "file": "shop/csv.py", "line": 3, "function": "read"}', 'E  the excerpt');
INSERT INTO public.failure VALUES (14, 14, 1, '[]', '{"exception": "KeyError", "message": "''price''", "file": "shop/json.py", "line": 8, "function": "read"}', 'E  the excerpt');
INSERT INTO public.failure VALUES (15, 15, 1, '[]', '{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}', 'E  the excerpt');
INSERT INTO public.failure VALUES (16, 16, 1, '[]', '{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}', 'E  the excerpt');
INSERT INTO public.failure VALUES (17, 17, 1, '[]', '{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "file": "tests/test_net.py", "line": 12, "function": "test_declined", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}', 'E  the excerpt');
INSERT INTO public.failure VALUES (18, 18, 1, '[]', '{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "file": "tests/test_ops.py", "line": 12, "function": "test_matmul", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}', 'E  the excerpt');
INSERT INTO public.failure VALUES (19, 19, 1, '[]', '{"exception": "KeyError", "message": "''price''", "file": "shop/csv.py", "line": 3, "function": "read"}', 'E  the excerpt');
INSERT INTO public.failure VALUES (20, 20, 1, '[]', '{"exception": "KeyError", "message": "''price''", "file": "shop/json.py", "line": 8, "function": "read"}', 'E  the excerpt');
INSERT INTO public.failure VALUES (21, 21, 1, '[]', '{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}', 'E  the excerpt');
INSERT INTO public.failure VALUES (22, 22, 1, '[]', '{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}', 'E  the excerpt');
INSERT INTO public.failure VALUES (23, 23, 1, '[]', '{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "file": "tests/test_net.py", "line": 12, "function": "test_adopted", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}', 'E  the excerpt');
INSERT INTO public.failure VALUES (24, 24, 1, '[]', '{"exception": "KeyError", "message": "''price''", "file": "shop/csv.py", "line": 3, "function": "read"}', 'E  the excerpt');
INSERT INTO public.failure VALUES (25, 25, 1, '[]', '{"exception": "KeyError", "message": "''price''", "file": "shop/json.py", "line": 8, "function": "read"}', 'E  the excerpt');
INSERT INTO public.failure VALUES (26, 26, 1, '[]', '{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}', 'E  the excerpt');
INSERT INTO public.failure VALUES (27, 27, 1, '[]', '{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}', 'E  the excerpt');
INSERT INTO public.failure VALUES (28, 28, 1, '[]', '{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "file": "tests/test_ops.py", "line": 12, "function": "test_matmul", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}', 'E  the excerpt');
INSERT INTO public.failure VALUES (29, 29, 1, '[]', '{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "file": "tests/test_ops.py", "line": 12, "function": "test_matmul", "rtol": 1e-05, "atol": 0.0, "max_abs": 3e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}', 'E  the excerpt');
INSERT INTO public.failure VALUES (30, 30, 1, '[]', '{"kind": "nan", "message": "nan é", "max_abs": "inf"}', 'E  the excerpt');
INSERT INTO public.failure VALUES (31, 31, 1, '[]', '{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "file": "tests/test_dots.py", "line": 9, "function": "test_dot", "rtol": 1e-05, "atol": 0.0, "max_abs": 2.1e-08, "max_rel": 0.0004, "mismatched": 1, "total": 12, "details": {"maxima": "violations", "source": "assert_allclose(got, want, rtol=1e-5)"}}', 'tests/test_dots.py:9: in test_dot
    assert_allclose(got, want, rtol=1e-5)
E   AssertionError:
E   Not equal to tolerance rtol=1e-05, atol=0
E   Mismatched elements: 1 / 12 (8.33%)
E   Max absolute difference among violations: 2.1e-08
E   Max relative difference among violations: 0.0004');
INSERT INTO public.failure VALUES (32, 32, 2, '[204, 17]', '{"kind": "tolerance", "family": "numpy.assert_allclose", "exception": "AssertionError", "message": "Not equal to tolerance rtol=1e-05, atol=0", "file": "tests/test_ops.py", "line": 12, "function": "test_matmul", "rtol": 1e-05, "atol": 0.0, "max_abs": 4e-07, "max_rel": 0.02, "mismatched": 2, "total": 400}', 'E  the worst');
INSERT INTO public.file VALUES (1, 1, 'log', '', '[]', '\x3b3000000100000700010001000700', '\x3a30000000000000', '\x3a30000000000000', 0, 0, 0, '[]', true);
INSERT INTO public.file VALUES (2, 2, 'log', '', '[]', '\x3a30000001000000000004001000000001000200030005000700', '\x3a30000000000000', '\x3a30000000000000', 0, 0, 0, '[]', true);
INSERT INTO public.file VALUES (3, 3, 'log', '', '[]', '\x3a300000010000000000050010000000010002000300050006000800', '\x3a30000000000000', '\x3a30000000000000', 0, 0, 0, '[]', true);
INSERT INTO public.file VALUES (4, 4, 'log', '', '[]', '\x3a3000000100000000000300100000000100050006000700', '\x3a30000000000000', '\x3a30000000000000', 0, 0, 0, '[]', true);
INSERT INTO public.file VALUES (5, 5, 'log', '', '[]', '\x3a30000001000000000004001000000001000500060007000800', '\x3a30000000000000', '\x3a30000000000000', 0, 0, 0, '[]', true);
INSERT INTO public.file VALUES (6, 6, 'log', '', '[]', '\x3a30000001000000000001001000000001000600', '\x3a30000000000000', '\x3a30000000000000', 0, 0, 0, '[]', true);
INSERT INTO public.file VALUES (7, 7, 'log', '', '[]', '\x3a300000010000000000020010000000010007000800', '\x3a30000000000000', '\x3a30000000000000', 0, 0, 0, '[]', true);
INSERT INTO public.file VALUES (8, 8, 'log', '', '[]', '\x3a300000010000000000020010000000010006000700', '\x3a30000000000000', '\x3a30000000000000', 0, 0, 0, '[]', true);
INSERT INTO public.file VALUES (9, 9, 'log', '', '[]', '\x3a3000000100000000000000100000000100', '\x3a30000000000000', '\x3a30000000000000', 0, 0, 0, '[]', true);
INSERT INTO public.file VALUES (10, 10, 'log', '', '[]', '\x3a3000000100000000000000100000000100', '\x3a3000000100000000000000100000000900', '\x3a30000000000000', 0, 0, 0, '[{"flaw": "cut_short", "detail": "never printed its closing line"}]', true);
INSERT INTO public.file VALUES (11, 12, 'b0d9c5a2b6b0253aa069f232d37d8638e026f82c337f40ec4d2cbb338adeba1a', 'dots.log', '["pytest"]', '\x3a30000000000000', '\x3a30000000000000', '\x3a30000000000000', 2, 0, 0, '[]', false);
INSERT INTO public.file VALUES (12, 13, 't', '', '[]', '\x3a30000000000000', '\x3a30000000000000', '\x3a30000000000000', 0, 0, 0, '[]', false);
INSERT INTO public.flakewarden_version VALUES ('0001');
INSERT INTO public.job VALUES (1, '1', 1, 'rocm', '', 1772499660000000, 'main', '0000000000000000000000000000000000000001', '', 'ci', NULL, NULL, false, 'https://ci.example.org/1', NULL, NULL, '', '', NULL);
INSERT INTO public.job VALUES (2, '2', 1, 'rocm', '', 1772499720000000, 'main', '0000000000000000000000000000000000000002', '', 'ci', NULL, NULL, false, 'https://ci.example.org/2', NULL, NULL, '', '', NULL);
INSERT INTO public.job VALUES (3, '3', 1, 'rocm', '', 1772499780000000, 'main', '0000000000000000000000000000000000000003', '', 'ci', NULL, NULL, false, 'https://ci.example.org/3', NULL, NULL, '', '', NULL);
INSERT INTO public.job VALUES (4, '4', 1, 'rocm', '', 1772499840000000, 'main', '0000000000000000000000000000000000000004', '', 'ci', NULL, NULL, false, 'https://ci.example.org/4', NULL, NULL, '', '', NULL);
INSERT INTO public.job VALUES (5, '5', 1, 'rocm', '', 1772499900000000, 'main', '0000000000000000000000000000000000000005', '', 'ci', NULL, NULL, false, 'https://ci.example.org/5', NULL, NULL, '', '', NULL);
INSERT INTO public.job VALUES (6, '6', 1, 'rocm', '', 1772499960000000, 'main', '0000000000000000000000000000000000000006', '', 'ci', NULL, NULL, false, 'https://ci.example.org/6', NULL, NULL, '', '', NULL);
INSERT INTO public.job VALUES (7, '7', 1, 'rocm', '', 1772500020000000, 'main', '0000000000000000000000000000000000000007', '', 'ci', NULL, NULL, false, 'https://ci.example.org/7', NULL, NULL, '', '', NULL);
INSERT INTO public.job VALUES (8, '8', 1, 'rocm', '', 1772500080000000, 'main', '0000000000000000000000000000000000000008', '', 'ci', NULL, NULL, false, 'https://ci.example.org/8', NULL, NULL, '', '', NULL);
INSERT INTO public.job VALUES (9, '9', 1, 'rocm', '', 1772500140000000, 'topic', '0000000000000000000000000000000000000009', '', 'ci', 2, NULL, false, 'https://ci.example.org/9', NULL, NULL, '', '', NULL);
INSERT INTO public.job VALUES (10, '10', 1, 'rocm', '', 1772500200000000, 'theirs', '000000000000000000000000000000000000000a', '', 'ci', 90, NULL, true, 'https://ci.example.org/10', NULL, NULL, '', '', NULL);
INSERT INTO public.job VALUES (11, 'gap', 1, 'cuda', '', 1772500200000000, NULL, NULL, '', 'ci', NULL, NULL, false, NULL, NULL, NULL, '', '', 'the log has expired');
INSERT INTO public.job VALUES (12, 'dots', 1, 'cuda', '', 1772500200000000, 'main', 'dddddddddddddddddddddddddddddddddddddddd', '', 'ci', NULL, NULL, false, NULL, NULL, NULL, '', '', NULL);
INSERT INTO public.job VALUES (13, 'stress', 1, 'rocm', '', 1772500200000000, NULL, '0000000000000000000000000000000000000008', '', 'local', NULL, NULL, false, NULL, NULL, NULL, '', '', NULL);
INSERT INTO public.note VALUES ('ledger', 'actions', '[{"time": "2026-03-03T01:11:00+00:00", "action": "open_issue", "title": "Broken test: tests/test_fft.py::test_rfft and 1 more on rocm", "reason": "Failed the last 7 runs on the default branch. The first bad commit is 0000000000; it last passed at 0000000000.", "tests": ["tests/test_fft.py::test_rfft", "tests/test_zoom.py::test_zoom"], "platform": "rocm", "number": 3, "url": "https://github.example.org/acme/shop/issues/3", "confirmed": true}, {"time": "2026-03-03T01:11:00+00:00", "action": "open_issue", "title": "Broken test: tests/test_io.py::test_load[csv] on rocm", "reason": "Failed the last 5 runs on the default branch. The first bad commit is 0000000000; it last passed at 0000000000.", "tests": ["tests/test_io.py::test_load[csv]"], "platform": "rocm", "number": 4, "url": "https://github.example.org/acme/shop/issues/4", "confirmed": true}, {"time": "2026-03-03T01:11:00+00:00", "action": "open_issue", "title": "Broken test: tests/test_io.py::test_load[json] on rocm", "reason": "Failed the last 5 runs on the default branch. The first bad commit is 0000000000; it last passed at 0000000000.", "tests": ["tests/test_io.py::test_load[json]"], "platform": "rocm", "number": 5, "url": "https://github.example.org/acme/shop/issues/5", "confirmed": true}, {"time": "2026-03-03T01:11:00+00:00", "action": "open_issue", "title": "Flaky test: tests/test_ops.py::test_matmul on rocm", "reason": "Failed 4 of 12 runs and 2 of 100 trial runs. It both failed and passed on the same code 4 times, last at 0000000000.", "tests": ["tests/test_ops.py::test_matmul"], "platform": "rocm", "number": 6, "url": "https://github.example.org/acme/shop/issues/6", "confirmed": true}, {"time": "2026-03-03T01:11:00+00:00", "action": "adopt_issue", "title": "[Flaky Test] test_adopted", "reason": "Failed 2 of 10 runs. It both failed and passed on the same code 2 times, last at 0000000000. It has passed 1 run since; 162 would rule out its old rate.", "tests": ["tests/test_net.py::test_adopted"], "platform": "rocm", "number": 1, "url": null, "confirmed": true}, {"time": "2026-03-03T01:11:00+00:00", "action": "open_issue", "title": "Flaky test: tests/test_net.py::test_declined on rocm", "reason": "Failed 2 of 10 runs. It both failed and passed on the same code 2 times, last at 0000000000. It has passed 2 runs since; 143 would rule out its old rate.", "tests": ["tests/test_net.py::test_declined"], "platform": "rocm", "number": 7, "url": "https://github.example.org/acme/shop/issues/7", "confirmed": true}, {"time": "2026-03-03T01:11:00+00:00", "action": "open_pr", "title": "Quarantine flaky tests/test_ops.py::test_matmul on rocm", "reason": "Failed 4 of 12 runs and 2 of 100 trial runs. It both failed and passed on the same code 4 times, last at 0000000000.", "tests": ["tests/test_ops.py::test_matmul"], "platform": "rocm", "number": 8, "url": "https://github.example.org/acme/shop/issues/8", "confirmed": true}, {"time": "2026-03-03T01:11:00+00:00", "action": "comment", "title": "Test failures of pull request 2", "reason": "1 failure: 1 flake.", "tests": ["tests/test_ops.py::test_matmul"], "platform": null, "number": 2, "url": null, "confirmed": true}, {"time": "2026-03-03T01:12:05+00:00", "action": "reply", "title": "/flakewarden ignore", "reason": "maintainer asked.", "tests": ["tests/test_ops.py::test_add"], "platform": null, "number": 2, "url": null, "confirmed": true}, {"time": "2026-03-03T01:12:05+00:00", "action": "reply", "title": "/flakewarden stress", "reason": "maintainer asked.", "tests": ["tests/test_ops.py::test_matmul"], "platform": null, "number": 6, "url": null, "confirmed": true}, {"time": "2026-03-03T01:12:05+00:00", "action": "start_trial", "title": "Trial 1a02e773d62c (stress) of 1 test on rocm", "reason": "maintainer asked.", "tests": ["tests/test_ops.py::test_matmul"], "platform": "rocm", "number": null, "url": null, "confirmed": true}, {"time": "2026-03-03T01:12:05+00:00", "action": "update_issue", "title": "Flaky test: tests/test_ops.py::test_matmul on rocm", "reason": "Failed 4 of 12 runs and 2 of 100 trial runs. It both failed and passed on the same code 4 times, last at 0000000000.", "tests": ["tests/test_ops.py::test_matmul"], "platform": null, "number": 6, "url": "https://github.example.org/acme/shop/issues/6", "confirmed": true}, {"time": "2026-03-03T01:12:05+00:00", "action": "update_comment", "title": "Test failures of pull request 2", "reason": "1 failure: 1 flake.", "tests": ["tests/test_ops.py::test_matmul"], "platform": null, "number": 2, "url": null, "confirmed": true}, {"time": "2026-03-03T01:12:05+00:00", "action": "digest", "title": "Flaky tests: the weekly digest", "reason": "It was asked for.", "tests": [], "platform": null, "number": 9, "url": "https://github.example.org/acme/shop/issues/9", "confirmed": true}]');
INSERT INTO public.note VALUES ('ledger', 'issues', '{"tests/test_net.py::test_declined": {"number": 7, "url": "https://github.example.org/acme/shop/issues/7"}, "tests/test_net.py::test_adopted": {"number": 1, "url": "https://github.example.org/acme/shop/issues/1"}, "tests/test_ops.py::test_matmul": {"number": 6, "url": "https://github.example.org/acme/shop/issues/6"}, "tests/test_io.py::test_load[json]": {"number": 5, "url": "https://github.example.org/acme/shop/issues/5"}, "tests/test_io.py::test_load[csv]": {"number": 4, "url": "https://github.example.org/acme/shop/issues/4"}, "tests/test_fft.py::test_rfft": {"number": 3, "url": "https://github.example.org/acme/shop/issues/3"}, "tests/test_zoom.py::test_zoom": {"number": 3, "url": "https://github.example.org/acme/shop/issues/3"}}');
INSERT INTO public.note VALUES ('ledger', 'quarantine', '{"version": 1, "time": "2026-03-03T01:12:05+00:00", "text": "# Tests that still run, but that `flakewarden gate` excuses when they fail in the way that is known.\n# To switch a test on again, delete its table.\nversion = 1\n\n[[quarantine]]\ntest = \"tests/test_ops.py::test_matmul\"\nplatform = \"rocm\"\nfailure = \"Not equal to tolerance rtol=1e-05, atol=0 (tests/test_ops.py:12)\"\nfingerprint = \"ea2e347d97240e0e\"\nmax_error = 4e-06\nmax_mismatched = 20\nrtol = 1e-05\nissue = \"#6\"\ndate = 2026-03-03\n"}');
INSERT INTO public.note VALUES ('notes', 'changes', '7');
INSERT INTO public.note VALUES ('repository', 'name', '"acme/shop"');
INSERT INTO public.result VALUES (1, 2, 4, 'failed', 0, 1, NULL);
INSERT INTO public.result VALUES (2, 2, 6, 'passed', 1, 1, NULL);
INSERT INTO public.result VALUES (3, 2, 8, 'passed', 1, 1, NULL);
INSERT INTO public.result VALUES (4, 3, 4, 'failed', 0, 1, NULL);
INSERT INTO public.result VALUES (5, 3, 7, 'passed', 1, 1, NULL);
INSERT INTO public.result VALUES (6, 4, 2, 'failed', 0, 1, NULL);
INSERT INTO public.result VALUES (7, 4, 3, 'failed', 0, 1, NULL);
INSERT INTO public.result VALUES (8, 4, 4, 'failed', 0, 1, NULL);
INSERT INTO public.result VALUES (9, 4, 8, 'passed', 1, 1, NULL);
INSERT INTO public.result VALUES (10, 5, 2, 'failed', 0, 1, NULL);
INSERT INTO public.result VALUES (11, 5, 3, 'failed', 0, 1, NULL);
INSERT INTO public.result VALUES (12, 5, 4, 'failed', 0, 1, NULL);
INSERT INTO public.result VALUES (13, 6, 2, 'failed', 0, 1, NULL);
INSERT INTO public.result VALUES (14, 6, 3, 'failed', 0, 1, NULL);
INSERT INTO public.result VALUES (15, 6, 4, 'failed', 0, 1, NULL);
INSERT INTO public.result VALUES (16, 6, 5, 'failed', 0, 1, NULL);
INSERT INTO public.result VALUES (17, 6, 7, 'passed', 1, 1, NULL);
INSERT INTO public.result VALUES (18, 6, 8, 'passed', 1, 1, NULL);
INSERT INTO public.result VALUES (19, 7, 2, 'failed', 0, 1, NULL);
INSERT INTO public.result VALUES (20, 7, 3, 'failed', 0, 1, NULL);
INSERT INTO public.result VALUES (21, 7, 4, 'failed', 0, 1, NULL);
INSERT INTO public.result VALUES (22, 7, 5, 'failed', 0, 1, NULL);
INSERT INTO public.result VALUES (23, 7, 6, 'passed', 1, 1, NULL);
INSERT INTO public.result VALUES (24, 8, 2, 'failed', 0, 1, NULL);
INSERT INTO public.result VALUES (25, 8, 3, 'failed', 0, 1, NULL);
INSERT INTO public.result VALUES (26, 8, 4, 'failed', 0, 1, NULL);
INSERT INTO public.result VALUES (27, 8, 5, 'failed', 0, 1, NULL);
INSERT INTO public.result VALUES (28, 8, 8, 'passed', 1, 1, NULL);
INSERT INTO public.result VALUES (29, 9, 8, 'failed', 0, 1, NULL);
INSERT INTO public.result VALUES (30, 10, 8, 'failed', 0, 1, NULL);
INSERT INTO public.result VALUES (31, 11, 10, 'failed', 0, 1, NULL);
INSERT INTO public.result VALUES (32, 12, 8, 'passed', 98, 2, 0.5);
INSERT INTO public.test VALUES (1, 'tests/test_ops.py::test_add');
INSERT INTO public.test VALUES (2, 'tests/test_io.py::test_load[csv]');
INSERT INTO public.test VALUES (3, 'tests/test_io.py::test_load[json]');
INSERT INTO public.test VALUES (4, 'tests/test_fft.py::test_rfft');
INSERT INTO public.test VALUES (5, 'tests/test_zoom.py::test_zoom');
INSERT INTO public.test VALUES (6, 'tests/test_net.py::test_adopted');
INSERT INTO public.test VALUES (7, 'tests/test_net.py::test_declined');
INSERT INTO public.test VALUES (8, 'tests/test_ops.py::test_matmul');
INSERT INTO public.test VALUES (9, 'tests/test_ops.py::test_skipped');
INSERT INTO public.test VALUES (10, 'tests/test_dots.py::test_dot');
ALTER TABLE ONLY public.failure
    ADD CONSTRAINT failure_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.file
    ADD CONSTRAINT file_job_id_digest_key UNIQUE (job_id, digest);
ALTER TABLE ONLY public.file
    ADD CONSTRAINT file_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.flakewarden_version
    ADD CONSTRAINT flakewarden_version_pkey PRIMARY KEY (version_num);
ALTER TABLE ONLY public.job
    ADD CONSTRAINT job_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.job
    ADD CONSTRAINT job_run_attempt_platform_name_key UNIQUE (run, attempt, platform, name);
ALTER TABLE ONLY public.note
    ADD CONSTRAINT note_pkey PRIMARY KEY (kind, key);
ALTER TABLE ONLY public.path
    ADD CONSTRAINT path_name_key UNIQUE (name);
ALTER TABLE ONLY public.path
    ADD CONSTRAINT path_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.result
    ADD CONSTRAINT result_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.test
    ADD CONSTRAINT test_name_key UNIQUE (name);
ALTER TABLE ONLY public.test
    ADD CONSTRAINT test_pkey PRIMARY KEY (id);
CREATE INDEX ix_failure_result_id ON public.failure USING btree (result_id);
CREATE INDEX ix_job_time ON public.job USING btree ("time");
CREATE INDEX ix_result_file_id ON public.result USING btree (file_id);
ALTER TABLE ONLY public.failure
    ADD CONSTRAINT failure_result_id_fkey FOREIGN KEY (result_id) REFERENCES public.result(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.file
    ADD CONSTRAINT file_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.job(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.result
    ADD CONSTRAINT result_file_id_fkey FOREIGN KEY (file_id) REFERENCES public.file(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.result
    ADD CONSTRAINT result_test_id_fkey FOREIGN KEY (test_id) REFERENCES public.test(id);
