"""Which command lines run tests, and which of them pick only some."""

import pytest


@pytest.mark.parametrize(
    ("command", "program"),
    [
        ("cd api && env CI=1 timeout -k 5 60 .venv/bin/python3.12 -X dev -m pytest -q", "pytest"),
        ("uv --directory api run --with hypothesis coverage run -m pytest", "pytest"),
        ("python manage.py test", "manage.py test"),
        ("tox -e py312", "tox"),
        ("npx -y vitest@3 run", "vitest"),
        ("pnpm vitest run", "vitest"),
        ("pnpm --filter api exec jest", "jest"),
        ("corepack pnpm run test", "pnpm test"),
        ("yarn workspace api test:unit", "yarn test:unit"),
        ("pnpm turbo run lint test", "turbo test"),
        ("npx nx run-many -t test", "nx test"),
        ("node --import tsx --test", "node --test"),
        ("node node_modules/jest/bin/jest.js", "jest"),
        ("rtk bun run test", "bun test"),
        ("mise run test:ci", "mise test:ci"),
        ("mise exec go@1 -- go -C api test ./...", "go test"),
        ("make -C api lint integration-test", "make integration-test"),
        ("cargo +nightly nextest run", "cargo nextest run"),
        ("zsh -lc 'cd api && bin/rails test'", "rails test"),
        ("docker compose -f ci.yml exec -T -e A=1 web bundle exec rspec", "rspec"),
        ("docker run --rm -v .:/src golang sh -c 'go test ./...'", "go test"),
        ("ssh -p 22 builder 'cd api; mix test'", "mix test"),
        ("./gradlew clean testDebugUnitTest", "gradlew testDebugUnitTest"),
        ("./mvnw -q verify", "mvnw verify"),
        ("php artisan test", "artisan test"),
        ("xcodebuild -scheme Shop -destination 'platform=macOS' test", "xcodebuild test"),
        ("for shop in a b; do (cd $shop && dotnet test); done", "dotnet test"),
        ("out=$(swift test 2>&1)", "swift test"),
        ("./scripts/test.sh", "test.sh"),
        ("cat > cart_test.go <<'EOF'\npackage cart\nEOF\ngo test ./...", "go test"),
        ("git diff | grep cart | head -3\ngo test ./... 2>&1 | tail", "go test"),
        ("print -l *(.om[1]) )\ncargo test", "cargo test"),
    ],
)
def test_a_runner_is_found_through_its_wrappers(run_of, command, program):
    run = run_of(command)
    assert (run.program, run.command) == (program, command)


@pytest.mark.parametrize(
    "command",
    [
        "pytest --help",
        "pytest --collect-only -q",
        "npx jest --listTests",
        "npx playwright install",
        "pnpm vitest list",
        "go test -c ./cart",
        "cargo test --no-run",
        "cargo build --tests",
        "tox -e lint",
        "make -n test",
        "npm run test:setup",
        "npm run build",
        "bin/rails db:test:prepare",
        "bin/rails console -e test",
        "./gradlew build -x test",
        "mvn verify -DskipTests",
        "pip install pytest",
        "pnpm add -D vitest",
        "uv run --with pytest python report.py",
        "command -v pytest",
        "test -f cart.py",
        "grep -rn 'go test' docs",
        "echo run npm test",
        "git commit -m 'Make go vet && go test pass'",
        "cat > ci.sh <<'EOF'\npytest\nEOF",
        "",
    ],
)
def test_a_command_that_runs_no_test_is_no_run(run_of, command):
    assert run_of(command) is None


@pytest.mark.parametrize(
    ("whole", "narrowed"),
    [
        ("pytest -n 4 --tb short tests/", "pytest tests/test_cart.py"),
        ("pytest -q", "pytest -k total"),
        ("go test -tags slow -count 1 ./...", "go test ./cart/..."),
        ("go test ./...", "go test ./... -run=Total"),
        ("cargo test --features tax -- --nocapture", "cargo test total"),
        ("npx vitest run --reporter dot", "npx vitest run cart"),
        ("npm test -- --coverage", "npm test -- cart.test.js"),
        ("pnpm -r test", "pnpm --filter api test"),
        ("mvn test", "mvn test -Dtest=CartTest"),
        ("./gradlew test", "./gradlew test --tests CartTest"),
        ("dotnet test Shop.sln", "dotnet test --filter Cart"),
        ("xcodebuild test", "xcodebuild test -only-testing:ShopTests/Cart"),
        ("pytest -k total && pytest", "pytest -k total && pytest -k tax"),
    ],
)
def test_a_run_is_narrowed_by_a_filter_or_a_path(run_of, whole, narrowed):
    assert not run_of(whole).narrowed
    assert run_of(narrowed).narrowed
