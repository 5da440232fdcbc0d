use super::{mask, mask_label};

#[test]
fn secrets_are_hidden_and_what_is_around_them_stays() {
    let random = "Ab3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6";
    for (before, secret, after) in [
        ("use ", format!("sk-proj-{random}"), " for it"),
        ("", format!("sk-ant-api03-{random}"), "."),
        ("密钥", format!("ghp_{random}"), "不要外传"),
        ("id ", format!("AKIA{}", "Q7".repeat(8)), ""),
        ("jwt ", format!("eyJ{random}.eyJ{random}.{random}"), ""),
        ("Authorization: Bearer ", random.into(), "\n"),
        ("postgres://app:", "hunter".into(), "@db/shop"),
        ("export DB_PASSWORD=", "correcthorse".into(), "; make"),
        ("AWS_SECRET_ACCESS_KEY = ", format!("{random}/+"), ""),
        (r#"{"api_key": ""#, "abcdefgh".into(), r#""}"#),
        ("my password is ", "hunter22".into(), ". Keep it"),
        ("tool --password ", "s3cr3tvalue9".into(), " --verbose"),
        ("tool --db-password ", "correcthorse".into(), ""),
        ("tool --api-key='", "two words".into(), "' go"),
        ("tool --token ", "abc123".into(), "\n"),
        ("tool --client-secret ", "abcdefgh".into(), ""),
        ("db.password=", "hunter".into(), "\n"),
        ("secret=", "[x9]abcdef12".into(), ""),
        ("secret: ", "correct horse9".into(), "\n"),
        ("the password is ", "Tr0ub(4dor9)".into(), " now"),
        ("mysql -u root -p", "hunter".into(), " shop"),
        ("sshpass -p ", "hunter22".into(), " ssh -p 2222 host"),
        ("mysql -p", "hunter22".into(), " shop && mkdir -p out"),
        ("curl -H 'X-Api-Key: ", "abc123def456".into(), "' -u ada:$PASSWORD"),
        ("password: ", "my dog rex9".into(), ""),
        ("DB_PASSWORD_PROD=", "correcthorse".into(), ""),
        ("secret_key_base: ", random.into(), ""),
        ("db_password_prod=", "S3cret99".into(), ""),
        ("curl -s -u ada:", "hunter".into(), " localhost"),
        (r#"{"password": ""#, r#"correct \"horse9\" battery9"#.into(), r#"", "user": "ada"}"#),
        (r#"{\"secret\": \""#, "correct horse".into(), r#"\"}"#),
        ("'password' => '", "it; is, long".into(), "',"),
        ("DB_PASSWORD=", "Tr0ub(4dor9".into(), ""),
        ("DB_PASSWORD=", "$ecretP4ss9".into(), "\r\n"),
        ("DB_PASSWORD=", "abc123;tail9,se'cret".into(), " make"),
        ("DB_PASSWORD=\"", "never closed".into(), "\nNEXT=1"),
        ("PGPASSWORD=", "pässwört".into(), " psql"),
        ("SECRET_KEY_BASE=", random.into(), ""),
        ("GITHUB_TOKEN=", format!("ghp_{random};tail"), ""),
        ("db:\n  password: ", "correct horse battery".into(), " # old\n  port: 1"),
        ("connect(password=", "p@ssword".into(), ")"),
        ("<password>", "correct horse".into(), "</password>"),
        ("redis://:", "p@ss:w0rd".into(), "@cache/0"),
        ("password = ", "plainword".into(), "\nuser = ada"),
        ("[db]\npassword = ", "correct horse battery".into(), " # old"),
        ("Set db.password = ", "swordfish".into(), " and restart"),
        ("api_key = ", "abcdefgh".into(), ""),
        ("CLIENT_SECRET = ", "plainword".into(), ""),
        ("Log in as ada with password: ", "plainword".into(), ", then open the page"),
        ("The staging password: ", "Swordfish".into(), "."),
        ("the box (user: ada, password: ", "letmein".into(), ") is up"),
        ("- **Password:** ", "plainword".into(), ""),
        ("db: {user: ada, password: ", "plainword".into(), "}"),
        ("Use the token: ", "abcdefgh".into(), " for now"),
        ("AUTH=", "plainword".into(), " make"),
        ("export BASIC_AUTH='", "ada:two words".into(), "'"),
        ("AUTH=Basic ", "YWRhOmh1bnRlcg==".into(), ""),
        ("AUTH_TOKEN=", "plainword".into(), ""),
        ("SECRET_TOKEN=", "plainword".into(), ""),
        ("auth_token = '", "plainword".into(), "'"),
        ("http --auth ", "ada:hunter".into(), " localhost"),
        ("//registry/:_auth=", "YWRhOmh1bnRlcjI=".into(), ""),
        (r#"{"auth": ""#, "YWRhOmh1bnRlcjI=".into(), r#""}"#),
        ("DB_CREDENTIALS=", "ada/hunter".into(), ""),
        ("USER=ada PASS=", "hunter".into(), ""),
        ("密码是", "abc12345".into(), "，记住"),
        ("", format!("-----BEGIN RSA PRIVATE KEY-----\n{random}\n-----END RSA PRIVATE KEY-----"), "\nmore"),
    ] {
        let masked = format!("{before}[hidden]{after}");
        assert_eq!([mask(&format!("{before}{secret}{after}")), mask(&masked)], [masked.as_str(); 2]);
    }
}

#[test]
fn code_and_prose_about_secrets_stay() {
    for text in [
        "let token = read_token(path2);",
        "password: string",
        "if token == \"newline\": token_type = \"identifier\"\npassword: SecretStr",
        "The token is refreshed hourly, and the password is hashed with argon2id",
        "API_KEY=$OPENAI_API_KEY and TOKEN=${TOKEN} and postgres://app:${PASSWORD}@db",
        "task-queue-worker-pool-2 and sk-learn, max_tokens=4096, commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "Bearer authentication-scheme",
        "user, password = split\nsend({\"secret\": secret})\ntoken = f\"slot_{number}\"",
        "password = read_password()\npassword = None\npassword = args.pw\npassword = user_input",
        "self.password = password\nthis.password = other\nlet password = typed;\npassword = await ask()",
        "password = first + second\npassword = a1 if given else b\ntoken = next_item\nSORT_KEY = created",
        "fn log_in(name: &str, password: Phrase) {}\nstruct A { password: Phrase }\npub password: Phrase,",
        "send({ user, password: hashed })\nif not password: return\nlogin(name, password = typed)",
        "Forgot password: send the user a link. About the password: it is hashed. Bad password: try again",
        "cat: /etc/passwd: Permission denied\nUnexpected token: newline\nuse crate::password::verify;",
        "AUTH=none USE_AUTH=true AUTH=oauth2 AUTH=$LOGIN AUTH_URL=login.example1.com AUTHOR=somebody",
        "get(url, auth=session_auth)\nauth = oauth2_scheme\nfix(auth): refresh\nauth: handles logins",
        "--- PASS: TestRound2Places\nPASS=1200 FAIL=0\ncredentials: 'include'\nGOOGLE_CREDENTIALS=key.json",
        "Token: expires after 15 minutes\nlogin(secret=loaded, token=my_token)",
        "Use the --password flag, or --password-stdin, or --token TOKEN, or --password --verbose",
        "password = hash2(raw, salt); self.token = form.token1; connect(password=password)",
        "print(\"password: \" + given + \"!\")",
        "  password: Option<String>,\n  password: String,",
        "TOKEN_LIFETIME=3600 USE_TOKEN=true PASSWORD_FILE=/run/secrets/db PWD=/home API_KEY=<your key>",
        "a password reset, the token \"expired\", Vec<Token> and a second-pass filter",
    ] {
        assert_eq!(mask(text), text);
    }
}

#[test]
fn labels_that_differ_only_in_their_secret_stay_apart() {
    let [first, second] = ["DB_PASSWORD=hunter1", "DB_PASSWORD=hunter2"].map(mask_label);
    assert!(first != second && !first.contains("hunter"), "{first} {second}");
    assert_eq!([mask_label(&first), mask_label("deploys")], [&*first, "deploys"]);
}
