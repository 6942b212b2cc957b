"""A warm PowerShell job against the same job run cold, under PowerShell 7."""

import pytest
from scripts import QUIET_POWERSHELL, call, job_stats, pwsh, save

pytestmark = pytest.mark.not_sanitized("tests the runner; test_warm_jobs has the server's side")

INPUT = "first\r\n王小明\nlast".encode()

# One file holds them all, since an edit starts a new process.
CASES = {
    "survey": """
        (Get-Variable).Name -notmatch '^(_|PSItem|switch|foreach)$' -join ' '
        Get-Command Leaked, leak, Get-Helped -ErrorAction Ignore -ListImported
        (Get-ChildItem env:).ForEach{ "$($_.Name)=$($_.Value)" } -notmatch '^(_|TIDEPOOL_RUN)='
        "$PWD $([Environment]::CurrentDirectory) $ErrorActionPreference $undefined $($Error.Count)"
        "$((Get-PSDrive).Name) $(1.5.ToString()) $([Console]::OutputEncoding.WebName) é"
        "$((Get-Alias dir).Definition) $LASTEXITCODE"
    """,
    "arguments": '"$Who|$Loud|$Count|$Rest|$PSScriptRoot|$PSCommandPath|$env:TIDEPOOL_PARAM_WHO"',
    "streams": """
        Write-Host 'host' -NoNewline; [Console]::Out.Write('console'); Write-Warning 'careful'
        [pscustomobject]@{ Name = $Who; Size = 12 }, [pscustomobject]@{ Name = 'b'; Size = 3 }
    """,
    "bytes": "[Console]::OpenStandardInput().CopyTo([Console]::OpenStandardOutput())",
    "console input": "[Console]::In.ReadLine()",
    "child": "'before'; cat; sh -c 'exit 4'",
    "exit": "[Console]::Error.Write('why'); exit 3",
    "host exit": "$Host.SetShouldExit(5)",
    "throw": "'partial'; throw \"no customer $Who\"",
    "error and go on": "Write-Error 'mild'; 'went on'",
    "stop": "$ErrorActionPreference = 'Stop'; Get-Item /no/such/file",
    "state": """
        $global:leak = $Who; function global:Leaked {}; Set-Alias leak Leaked; $env:LEAKED = $Who
        $env:FROM_CONFIG = $null; Set-Location /; [Environment]::CurrentDirectory = '/'
        Set-StrictMode -Version Latest; $ErrorActionPreference = 'Stop'
        $null = New-PSDrive Data FileSystem /tmp
        [cultureinfo]::CurrentCulture = 'de-DE'
        [Console]::OutputEncoding = [Text.Encoding]::Latin1; 'é'
    """,
    "redefined": """
        Set-Alias dir Get-Date -Option AllScope -Force
        [Console]::SetOut([IO.StringWriter]::new())
    """,
    "own module": "Import-Module $PSScriptRoot/helper.psm1; Get-Helped",
    "last status": "Get-Item /no/such/file; $?; sh -c 'exit 1'; $?; sh -c :; $?",
    "location stack": "Push-Location /; (Get-Location -Stack).Count",
    "static member": "class Count { static [int] $Runs }; [Count]::Runs++; [Count]::Runs",
    "json": "@{ who = $Who } | ConvertTo-Json | ConvertFrom-Json | ConvertTo-Csv",
}
LAST_CASES = {
    "process exit": "'gone'; [Environment]::Exit(0)",
    "exit handler": """
        $null = Register-EngineEvent PowerShell.Exiting -Action { [Console]::Write('bye') }; 'hi'
    """,
}


def serve_pair(serve, source, *arguments):
    job = {
        "command": [pwsh(), "-NoProfile", "-NonInteractive", "-File", "script.ps1", *arguments],
        "params": {"who": {"default": "nobody"}, "case": {"required": False}},
        "env": {"FROM_CONFIG": "1", **QUIET_POWERSHELL},
    }
    server = serve({"jobs": {"cold": job, "warm": {**job, "warm": "powershell", "warm_min": 0}}})
    save(server.folder, "script.ps1", source)
    return server, server.connect()


def compare(client, **params):
    cold = call(client, "cold", INPUT, who="王 $(exit 9)", **params)
    call(client, "warm", b"another\n" * 9, who="Ann", **params)
    assert call(client, "warm", INPUT, who="王 $(exit 9)", **params) == cold, params
    return cold


def test_ordinary_scripts_do_the_same_and_leave_nothing_behind(serve):
    head = """
        param($Who, [switch] $Loud, [int] $Count, [Parameter(ValueFromRemainingArguments)] $Rest)
    """
    bodies = {**CASES, **LAST_CASES}.items()
    source = head + "".join(
        f"if ($env:TIDEPOOL_PARAM_CASE -eq '{n}') {{\n{b}\n}}\n" for n, b in bodies
    )
    server, client = serve_pair(
        serve, source, "-Who", "{who}", "-Loud:$false", "-Count:", "5", "x y"
    )
    save(
        server.folder, "helper.psm1", "$who = $env:TIDEPOOL_PARAM_WHO; function Get-Helped { $who }"
    )
    fresh = call(client, "cold", case="survey")
    assert isinstance(fresh, bytes), fresh
    replies = {}
    for name in list(CASES)[1:]:
        replies[name] = compare(client, case=name)
        assert call(client, "warm", case="survey").split() == fresh.split(), f"after {name}"
    assert job_stats(server, "warm")["processes_started"] == 1
    assert replies["throw"].startswith("ERR failed exit code 1: no customer 王 $(exit 9)\\n")
    assert replies["stop"].startswith("ERR failed exit code 1: Cannot find path '/no/such/file'")
    for name in LAST_CASES:
        compare(client, case=name)


def test_input_arrives_as_lines_and_an_edit_takes_effect(serve):
    server, client = serve_pair(serve, '$input | ForEach-Object { "<$_>" }')
    assert compare(client) == "<first>\n<王小明>\n<last>\n".encode()
    save(server.folder, "script.ps1", "param([Parameter(Mandatory)] $Missing)")
    assert "missing mandatory parameters" in compare(client)
