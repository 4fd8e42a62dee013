{% macro quoted(text) %}'{{ text | replace("\\", "\\\\") | replace("'", "\\'") | replace("\n", " ") }}'{% endmacro %}
// Runs flakewarden's trials: some tests, many times, at one commit. The bot starts it.
// Make a Pipeline job named flakewarden-trial that takes this file from the default branch, and build it once.
// Two parts are yours: the table of labels, and setUp. Agents need git and uv.

// Yours: each platform's label expression.
def labels = [
{% for name, platform in platforms.items() if platform.runner %}
    {{ quoted(name) }}: {{ quoted(platform.runner if platform.runner is string else platform.runner | join(" && ")) }},
{% else %}
    :
{% endfor %}
]

// Yours: set the project up just as its test builds do. $FLAKEWARDEN_PLATFORM names the platform.
def setUp() {
    sh 'python3 -m venv .venv && .venv/bin/python -m pip install --editable . pytest'
}

properties([
    buildDiscarder(logRotator(daysToKeepStr: '14')),
    parameters([
        string(name: 'FLAKEWARDEN_NONCE', defaultValue: '', description: 'The id of the trial'),
        string(name: 'FLAKEWARDEN_COMMIT', defaultValue: '', description: 'The commit to test'),
        string(name: 'FLAKEWARDEN_PLATFORM', defaultValue: '', description: 'Where to test it'),
        string(name: 'FLAKEWARDEN_SHARDS', defaultValue: '1', description: 'On how many agents'),
        text(name: 'FLAKEWARDEN_REQUEST', defaultValue: '', description: 'What to run, as JSON'),
    ]),
])

if (!params.FLAKEWARDEN_REQUEST) {
    echo 'The job now has its parameters, and is ready for trials.'
    return
}
if (!(params.FLAKEWARDEN_COMMIT ==~ /[0-9a-f]{40,64}/)) {
    error 'FLAKEWARDEN_COMMIT is not a commit.'
}
if (labels && !labels[params.FLAKEWARDEN_PLATFORM]) {
    error 'That platform has no label in flakewarden-trial.Jenkinsfile.'
}

// Parameters reach the shell only as environment variables: each script is in single quotes.
def shards = [:]
for (int number = 1; number <= Integer.parseInt(params.FLAKEWARDEN_SHARDS); number++) {
    def shard = number
    shards['shard ' + shard] = {
        node(labels[params.FLAKEWARDEN_PLATFORM] ?: '') {
            timeout(time: 6, unit: 'HOURS') {
                withEnv(['SHARD=' + shard, {{ quoted("FLAKEWARDEN_SOURCE=git+" ~ source ~ "@" ~ revision) }}]) {
                    checkout scm
                    // Refuses a commit that is on no branch, such as a fork's.
                    sh '''
                        rm -f flakewarden-trial-*.json
                        git for-each-ref --contains "$FLAKEWARDEN_COMMIT" --format='%(refname)' refs/remotes/origin |
                            grep -qvE '^refs/remotes/origin/(pr/|pull/|PR-)'
                        git checkout --quiet --force --detach "$FLAKEWARDEN_COMMIT"
                    '''
                    setUp()
                    sh '''
                        export UV_TOOL_DIR="$WORKSPACE_TMP/tools" UV_TOOL_BIN_DIR="$WORKSPACE_TMP/bin"
                        uv tool install --quiet --python ">=3.11" "$FLAKEWARDEN_SOURCE"
                        "$UV_TOOL_BIN_DIR/flakewarden" trial --shard "$SHARD" --out "flakewarden-trial-$SHARD.json"
                    '''
                    archiveArtifacts 'flakewarden-trial-' + shard + '.json'
                }
            }
        }
    }
}
parallel shards
