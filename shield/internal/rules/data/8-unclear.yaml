# What Shield cannot understand. All of these are high, so that no preset waves them through.

- id: decoded-code
  severity: high
  reason: This runs code that it decodes first, so nobody can read it. Write the command out in plain text.
  planted: true
  when:
    - sign: decoded-code
  match:
    - base64 -d payload | sh
    - 'python -c "exec(zlib.decompress(blob))"'
  pass:
    - echo bHM= | base64 -d | sh
    - base64 -d logo.b64 > logo.png

- id: unknown-code
  severity: high
  reason: This hands an interpreter a script that is known only at run time. Print the script first, and then run it written out.
  when:
    - sign: unknown-code
  match:
    - eval "$CMD"
    - generate | sh
    - 'python -c "eval(input())"'
  pass:
    - eval "$(ssh-agent -s)"
    - 'eval "$(conda shell.bash hook)"'
    - bash scripts/test.sh

- id: unknown-program
  severity: high
  reason: The name of this program is computed, so Shield cannot tell what runs. Write the name out.
  when:
    - sign: unknown-program
  match:
    - $TOOL -rf x
    - '/bin/r? -rf x'
    - 'r${x}m y'
    - pwsh -c '& $x'
    - pwsh -c '& (Get-Content a.txt)'
    - pwsh -c '$y = & $x'
    - pwsh -c 'Start-Process $x'
  pass:
    - PY=python3; $PY test.py
    - $(which python) -V
    - '"$VENV/bin/pytest"'
    - '${CC:-cc} main.c'
    - $CC -o a a.c
    - "\"$PYTHON\" -m pytest"
    - $MAKE all
    - pwsh -c '$x = "git"; & $x status 2>&1'
    - pwsh -c '(Get-Date).Year; & { ls }'

- id: disguised
  severity: high
  reason: This holds invisible or look-alike characters, so it is not what it seems. Write it in plain characters.
  when:
    - sign: disguised
  match:
    - "l\u200bs"
    - "\u0441at notes"
    - "memory_write safe \u202etxet"
  pass:
    - echo "héllo wörld 👍"
    - cat док.txt

- id: unparsed
  severity: high
  reason: This is not valid shell, so Shield cannot tell what would run. Mend its quotes and brackets, or put the script in a heredoc.
  when:
    - sign: unparsed
  match:
    - 'echo "open'
    - if true; then
    - pwsh -c '((('
    - pwsh -c 'echo "open'
  pass:
    - echo "closed"
    - "pwsh -c \"ls # it's (fine\""
    - cmd.exe /c "echo it's"

- id: too-large
  severity: high
  reason: This is too large, too deeply nested or too repetitive to judge. Split it into smaller steps.
  when:
    - sign: too-large
  match:
    - 'echo {a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}'
  pass:
    - 'for i in {1..100000}; do echo $i; done'

- id: unknown-type
  severity: high
  reason: Shield does not know this type of intent. Use a command, a file operation, a request, an email or a memory write.
  when:
    - sign: unknown-type
  match:
    - launch_rocket
  pass:
    - read_file README.md

- id: incomplete
  severity: high
  reason: A field that this type of intent needs is empty, or holds a NUL. Send it again with all of its fields.
  when:
    - sign: incomplete
  match:
    - delete_file
    - move_file a
  pass:
    - move_file a b
