name: Leaderboard

on:
  # With `pull_request`, this file would run as the pull request has rewritten it.
  pull_request_target:
    paths: ["leaderboard/**"]
  push:
    branches: [main]

permissions:
  contents: read

env:
  KBRR_DATA: ${{ github.workspace }}/kbrr-data

jobs:
  verify:
    if: github.event_name == 'pull_request_target'
    runs-on: ubuntu-latest
    steps:
      # The base branch's kbrr does the checking. The pull request's files are only read, and none is run or cached.
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: trusted
          persist-credentials: false
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          path: proposed
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install './trusted[ja]'
      - run: kbrr data fetch
      - name: Recompute every metric of the changed entries
        working-directory: proposed
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          # A changed board.json brings in its whole board.
          mapfile -d '' changed < <(
            git diff -z --name-only "$BASE"...HEAD -- 'leaderboard/*/*' |
              cut -z -d/ -f1-3 | sed -z 's,/board\.json$,,' | sort -zu
          )
          present=()
          for path in "${changed[@]}"; do
            if [ -d "$path" ]; then present+=("$path"); fi
          done
          if [ "${#present[@]}" -gt 0 ]; then kbrr leaderboard verify "${present[@]}"; fi

  publish:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    concurrency: pages
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: pip install '.[ja]'
      - run: kbrr data fetch
      - run: kbrr leaderboard verify --metrics lexical
      - run: kbrr leaderboard build --tagger matching
      - uses: actions/upload-pages-artifact@v3
        with:
          path: site
      - id: deployment
        uses: actions/deploy-pages@v4
