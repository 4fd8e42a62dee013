// flakewarden's cycle: collect, act, report. Make a Pipeline job that takes this file from the default branch, and
// build it once. It needs an agent with git and uv, and two credentials:
//   flakewarden-jenkins   a user name and its API token
//   flakewarden-github    secret text: a GitHub token. To watch, one that only reads is enough.
// Without --apply below it only watches, and each build's log says what it would do. `flakewarden init --apply` adds that.
// The history stays in the workspace, so give a label that only one agent has. If it is lost, it is collected again.
pipeline {
    agent { label 'flakewarden' }
    triggers { cron('H * * * *') }
    options {
        disableConcurrentBuilds()
        timeout(time: 2, unit: 'HOURS')
        buildDiscarder(logRotator(daysToKeepStr: '14', artifactNumToKeepStr: '2'))
    }
    environment {
        FLAKEWARDEN_SOURCE = 'git+{{ source }}@{{ revision }}'
    }
    stages {
        stage('Install') {
            steps {
                sh '''
                    export UV_TOOL_DIR="$WORKSPACE_TMP/tools" UV_TOOL_BIN_DIR="$WORKSPACE_TMP/bin"
                    uv tool install --quiet --python ">=3.11" "$FLAKEWARDEN_SOURCE"
                '''
            }
        }
        stage('Cycle') {
            steps {
                withCredentials([
                    usernamePassword(credentialsId: 'flakewarden-jenkins', usernameVariable: 'JENKINS_USER', passwordVariable: 'JENKINS_TOKEN'),
                    string(credentialsId: 'flakewarden-github', variable: 'GITHUB_TOKEN'),
                ]) {
                    sh '"$WORKSPACE_TMP/bin/flakewarden" run --verbose --out flakewarden-report'
                }
            }
        }
    }
    post {
        always { archiveArtifacts artifacts: 'flakewarden-report/**', allowEmptyArchive: true }
    }
}
