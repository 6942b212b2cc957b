# Checks that each script parses, and holds nothing that Windows PowerShell 5.1 would misread.
$ErrorActionPreference = 'Stop'
$newerSyntax = 'AndAnd', 'OrOr', 'QuestionMark', 'QuestionQuestion', 'QuestionQuestionEquals',
    'QuestionDot', 'QuestionLBracket', 'Clean'

$findings = foreach ($file in $args) {
    $path = (Resolve-Path $file).Path
    $tokens = $mistakes = $null
    $null = [Management.Automation.Language.Parser]::ParseFile($path, [ref] $tokens, [ref] $mistakes)
    foreach ($mistake in $mistakes) { "${file}:$($mistake.Extent.StartLineNumber): $($mistake.Message)" }
    foreach ($token in $tokens.Where{ "$($_.Kind)" -in $newerSyntax }) {
        "${file}:$($token.Extent.StartLineNumber): 5.1 does not have $($token.Text)"
    }
    foreach ($line in Select-String -Path $path -Pattern '[^\x00-\x7F]' -CaseSensitive) {
        "${file}:$($line.LineNumber): 5.1 reads a file in the ANSI code page, so keep to ASCII"
    }
}
$findings
if ($findings) { exit 1 }
