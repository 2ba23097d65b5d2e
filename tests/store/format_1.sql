-- A store of format 1, made by three runs against the fake provider.
BEGIN TRANSACTION;
CREATE TABLE "_sqlite_migrations" (
   "id" INTEGER PRIMARY KEY,
   "migration_set" TEXT,
   "name" TEXT,
   "applied_at" TEXT
);
INSERT INTO "_sqlite_migrations" VALUES(1,'apieval','format_1','2026-12-25 14:16:53.697996+00:00');
CREATE TABLE attempts (id TEXT PRIMARY KEY, key TEXT NOT NULL, provider TEXT NOT NULL, model TEXT NOT NULL, created INTEGER NOT NULL, batch INTEGER NOT NULL,
    input_tokens INTEGER, output_tokens INTEGER, cost REAL, currency TEXT, outcome TEXT NOT NULL);
CREATE TABLE batches (id TEXT PRIMARY KEY, remote TEXT, provider TEXT NOT NULL, model TEXT NOT NULL,
            base_url TEXT NOT NULL, key_env TEXT NOT NULL, created REAL NOT NULL, state TEXT NOT NULL,
            keys TEXT NOT NULL);
CREATE TABLE items (id INTEGER PRIMARY KEY, data TEXT NOT NULL);
INSERT INTO "items" VALUES(-5930366814860545057,'{"id":"General-Knowledge/2","subject":"General-Knowledge","question":"대한민국에서 면적이 가장 넓은 섬은?","choices":["울릉도","강화도","거제도","제주도"],"gold":3}');
INSERT INTO "items" VALUES(3540272725564016924,'{"id":"General-Knowledge/13","subject":"General-Knowledge","question":"''사흘''은 며칠을 뜻하는가?","choices":["3일","4일","5일","6일"],"gold":0}');
CREATE TABLE limits (endpoint TEXT NOT NULL, model TEXT NOT NULL, per_minute TEXT NOT NULL,
            PRIMARY KEY (endpoint, model));
CREATE TABLE problems (key TEXT PRIMARY KEY, model TEXT NOT NULL, status TEXT NOT NULL,
            message TEXT NOT NULL);
INSERT INTO "problems" VALUES('67f270550a2c107a2eb77fb27179f5433ea6ebb71e0c7ff29634f9eb08d2ee2f','gpt-6-luna','refused','HTTP 400: filtered');
INSERT INTO "problems" VALUES('e9220ee543ce2d5e463d29c6abf23555cba187535d04f661059072e137be4252','claude-haiku-5-5','refused','HTTP 400: filtered');
INSERT INTO "problems" VALUES('18d5d05dcd339cdee0afe16324479c227929436b91c58cf01563d90ba95fc53d','HCX-DASH-002','refused','HTTP 400: filtered');
CREATE TABLE replies (key TEXT PRIMARY KEY, provider TEXT NOT NULL, model TEXT NOT NULL, created INTEGER NOT NULL, batch INTEGER NOT NULL,
    input_tokens INTEGER, output_tokens INTEGER, cost REAL, currency TEXT, body TEXT NOT NULL);
INSERT INTO "replies" VALUES('e13c0857f2ed62e20d396af416ab44dc192cbd470aee10a4d5e71d009de06b16','openai','gpt-6-luna',1798208214,0,275,1,2.8e-05,'USD','{"model": "gpt-6-luna", "choices": [{"message": {"content": "D", "reasoning": ""}, "finish_reason": "stop"}], "usage": {"prompt_tokens": 275, "completion_tokens": 1, "prompt_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0}}}');
INSERT INTO "replies" VALUES('d4b227af45fdd1a9b4b7745b5532141df2a637244144136e2e69475546b2e281','anthropic','claude-haiku-5-5',1798208219,0,275,1,2.8e-05,'USD','{"model": "claude-haiku-5-5", "content": [{"type": "text", "text": "D"}], "stop_reason": "end_turn", "usage": {"input_tokens": 275, "cache_read_input_tokens": 0, "cache_creation_input_tokens": 0, "output_tokens": 1}}');
INSERT INTO "replies" VALUES('afbba1e6e6ce5013ffe2730fed3176e7071cb1c77c3cc4c8232e733710401b23','clova','HCX-DASH-002',1798208219,0,275,1,0.06975,'KRW','{"status": {"code": "20000", "message": "OK"}, "result": {"message": {"content": "D", "thinkingContent": ""}, "finishReason": "stop", "usage": {"promptTokens": 275, "completionTokens": 1}}}');
CREATE TABLE runs (id TEXT PRIMARY KEY, name TEXT NOT NULL, model TEXT NOT NULL,
            benchmark TEXT NOT NULL, prompt TEXT NOT NULL, updated REAL NOT NULL, spec TEXT NOT NULL);
INSERT INTO "runs" VALUES('45c74e5d52a9','','gpt-6-luna','sample','5-shot',1.79820821489031481741e+09,'{"id":"45c74e5d52a9","benchmark":"sample","metrics":["micro accuracy"],"population":{"General-Knowledge":20},"routes":[{"provider":"openai","model":"gpt-6-luna","wire":"openai","endpoint":"http://127.0.0.1:9","path":"/chat/completions","params":{"reasoning_effort":"none","temperature":0,"max_completion_tokens":512},"headers":{},"revision":"","method":"generate","cap":512,"greedy":true,"thinks":false,"fallback":false,"longer":false}],"prompt":"5-shot","name":"","version":"0.1.0","language":"ko","group":"","data_revision":"","data_hash":"3ea479804ecd","prompt_hash":"9d4b84998cd3","shots":5,"cot":false,"rotate":false,"samples":1,"seed":0,"margin":null,"cited":[],"notes":["The sample''s 20 questions are model-written. They test a setup and do not measure a model."]}');
INSERT INTO "runs" VALUES('f1edb4c06c84','','claude-haiku-5-5','sample','5-shot',1.79820821934863567356e+09,'{"id":"f1edb4c06c84","benchmark":"sample","metrics":["micro accuracy"],"population":{"General-Knowledge":20},"routes":[{"provider":"anthropic","model":"claude-haiku-5-5","wire":"anthropic","endpoint":"http://127.0.0.1:9","path":"/v1/messages","params":{"thinking":{"type":"disabled"},"max_tokens":512},"headers":{"anthropic-version":"2026-10-21"},"revision":"","method":"generate","cap":512,"greedy":false,"thinks":false,"fallback":false,"longer":false}],"prompt":"5-shot","name":"","version":"0.1.0","language":"ko","group":"","data_revision":"","data_hash":"3ea479804ecd","prompt_hash":"9d4b84998cd3","shots":5,"cot":false,"rotate":false,"samples":1,"seed":0,"margin":null,"cited":[],"notes":["The sample''s 20 questions are model-written. They test a setup and do not measure a model."]}');
INSERT INTO "runs" VALUES('279604c7a2ee','','HCX-DASH-002','sample','5-shot',1.79820821959776043887e+09,'{"id":"279604c7a2ee","benchmark":"sample","metrics":["micro accuracy"],"population":{"General-Knowledge":20},"routes":[{"provider":"clova","model":"HCX-DASH-002","wire":"clova","endpoint":"http://127.0.0.1:9","path":"/v3/chat-completions/HCX-DASH-002","params":{"repetitionPenalty":1.0,"temperature":0,"topK":1,"maxTokens":512},"headers":{},"revision":"","method":"generate","cap":512,"greedy":true,"thinks":false,"fallback":false,"longer":false}],"prompt":"5-shot","name":"","version":"0.1.0","language":"ko","group":"","data_revision":"","data_hash":"3ea479804ecd","prompt_hash":"9d4b84998cd3","shots":5,"cot":false,"rotate":false,"samples":1,"seed":0,"margin":null,"cited":[],"notes":["The sample''s 20 questions are model-written. They test a setup and do not measure a model."]}');
CREATE TABLE texts (id INTEGER PRIMARY KEY, text TEXT NOT NULL);
INSERT INTO "texts" VALUES(-8288437858404644114,'{"prefix":[["system","객관식 문제입니다. 가장 알맞은 보기를 하나 골라, 설명 없이 그 기호만 답하세요."],["user","질문: 일주일은 며칠인가?\nA. 5일\nB. 7일\nC. 10일\nD. 30일\n정답:"],["assistant","B"],["user","질문: 다음 중 과일인 것은?\nA. 연필\nB. 의자\nC. 구두\nD. 사과\n정답:"],["assistant","D"],["user","질문: ''크다''의 반대말은?\nA. 작다\nB. 높다\nC. 길다\nD. 넓다\n정답:"],["assistant","A"],["user","질문: 3에 4를 곱한 값은?\nA. 7\nB. 9\nC. 12\nD. 16\n정답:"],["assistant","C"],["user","질문: 소리를 듣는 데 쓰는 신체 기관은?\nA. 눈\nB. 귀\nC. 코\nD. 혀\n정답:"],["assistant","B"]],"lead":"","labels":["A","B","C","D"],"order":[0,1,2,3]}');
INSERT INTO "texts" VALUES(-3377516942765100479,'질문: ''사흘''은 며칠을 뜻하는가?
A. 3일
B. 4일
C. 5일
D. 6일
정답:');
INSERT INTO "texts" VALUES(4281450143810530972,'질문: 대한민국에서 면적이 가장 넓은 섬은?
A. 울릉도
B. 강화도
C. 거제도
D. 제주도
정답:');
CREATE TABLE trials (run TEXT NOT NULL REFERENCES runs, position INTEGER NOT NULL,
            route INTEGER NOT NULL, key TEXT NOT NULL, item INTEGER NOT NULL REFERENCES items,
            frame INTEGER NOT NULL REFERENCES texts, prompt INTEGER NOT NULL REFERENCES texts,
            sample INTEGER NOT NULL, PRIMARY KEY (run, position, route)) WITHOUT ROWID;
INSERT INTO "trials" VALUES('279604c7a2ee',0,0,'afbba1e6e6ce5013ffe2730fed3176e7071cb1c77c3cc4c8232e733710401b23',-5930366814860545057,-8288437858404644114,4281450143810530972,0);
INSERT INTO "trials" VALUES('279604c7a2ee',1,0,'18d5d05dcd339cdee0afe16324479c227929436b91c58cf01563d90ba95fc53d',3540272725564016924,-8288437858404644114,-3377516942765100479,0);
INSERT INTO "trials" VALUES('45c74e5d52a9',0,0,'e13c0857f2ed62e20d396af416ab44dc192cbd470aee10a4d5e71d009de06b16',-5930366814860545057,-8288437858404644114,4281450143810530972,0);
INSERT INTO "trials" VALUES('45c74e5d52a9',1,0,'67f270550a2c107a2eb77fb27179f5433ea6ebb71e0c7ff29634f9eb08d2ee2f',3540272725564016924,-8288437858404644114,-3377516942765100479,0);
INSERT INTO "trials" VALUES('f1edb4c06c84',0,0,'d4b227af45fdd1a9b4b7745b5532141df2a637244144136e2e69475546b2e281',-5930366814860545057,-8288437858404644114,4281450143810530972,0);
INSERT INTO "trials" VALUES('f1edb4c06c84',1,0,'e9220ee543ce2d5e463d29c6abf23555cba187535d04f661059072e137be4252',3540272725564016924,-8288437858404644114,-3377516942765100479,0);
CREATE TABLE verdicts (digest TEXT PRIMARY KEY, passed INTEGER NOT NULL, detail TEXT NOT NULL);
CREATE UNIQUE INDEX "idx__sqlite_migrations_migration_set_name"
    ON "_sqlite_migrations" ("migration_set", "name");
CREATE INDEX attempts_by_key ON attempts (key);
CREATE VIEW answers AS SELECT trials.run, runs.model, runs.benchmark, trials.position, trials.sample,
            json_extract(items.data, '$.id') AS item, json_extract(items.data, '$.subject') AS subject,
            json_extract(items.data, '$.question') AS question, json_extract(items.data, '$.gold') AS gold,
            texts.text AS prompt, trials.key, replies.body, replies.input_tokens, replies.output_tokens,
            replies.cost, replies.currency, problems.status AS problem
            FROM trials JOIN runs ON runs.id = trials.run JOIN items ON items.id = trials.item
            JOIN texts ON texts.id = trials.prompt LEFT JOIN replies ON replies.key = trials.key
            LEFT JOIN problems ON problems.key = trials.key AND replies.key IS NULL;
COMMIT;
PRAGMA application_id = 0x61706576;
PRAGMA user_version = 1;
PRAGMA journal_mode = WAL;
