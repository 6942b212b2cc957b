# Gives a script's output objects as the text of one JSON array, or of a CSV table.
param($Objects, [string] $Format)

# Tables, lists and custom objects are followed to any depth. A .NET object, such as a file, gives
# its own properties and no more, since following those can take minutes.
function ConvertTo-Data($Value, [int] $Depth, [bool] $IsInsideNative) {
    if ($null -eq $Value -or $Value -is [DBNull]) { return $null }
    $base = $Value.psobject.BaseObject
    if ($base -is [string] -or $base -is [decimal] -or $base.GetType().IsPrimitive) { return $base }
    if ($base -is [datetime] -or $base -is [DateTimeOffset]) { return $base.ToString('o') }
    if ($base -is [IFormattable] -or $base -is [version] -or $base -is [uri]) { return [string] $base }
    if ($Depth -gt 32) { throw 'an output object holds itself, or is nested more than 32 deep' }
    if ($base.GetType().Namespace -eq 'Microsoft.PowerShell.Commands.Internal.Format') {
        throw 'the job has "objects", so the script must not end in Format-Table or Format-List'
    }
    $fields = [Collections.Specialized.OrderedDictionary]::new()
    if ($base -is [Collections.IDictionary]) {
        foreach ($entry in $base.GetEnumerator()) { $fields[[string] $entry.Key] = $entry.Value }
    }
    elseif ($base -is [Data.DataRow]) {
        foreach ($column in $base.Table.Columns) { $fields[$column.ColumnName] = $base[$column] }
    }
    elseif ($base -is [Collections.IEnumerable]) {
        $items = [Collections.Generic.List[object]]::new()
        foreach ($item in $base) { $items.Add((ConvertTo-Data $item ($Depth + 1) $IsInsideNative)) }
        return , $items
    }
    elseif ($IsInsideNative) { return [string] $Value }
    else {
        $IsInsideNative = $base -isnot [Management.Automation.PSCustomObject] -and -not $base.GetType().Assembly.IsDynamic
        foreach ($property in $Value.psobject.Properties) { $fields[$property.Name] = $property.Value }
    }
    foreach ($name in @($fields.get_Keys())) {
        $field = $fields[$name]
        $fields[$name] = if ($field -is [string] -or $field -is [int] -or $field -is [double]) { $field.psobject.BaseObject }
        else { , (ConvertTo-Data $field ($Depth + 1) $IsInsideNative) }
    }
    $fields
}

function ConvertTo-Text($Data) { Microsoft.PowerShell.Utility\ConvertTo-Json -InputObject $Data -Depth 64 -Compress }

$rows = ConvertTo-Data $Objects 0 $false
if ($Format -eq 'json') { return ConvertTo-Text $rows }

# Every property of any row has a column. A row that is a plain value has the column Value.
$columns = [Collections.Specialized.OrderedDictionary]::new()
for ($i = 0; $i -lt $rows.Count; $i++) {
    if ($rows[$i] -isnot [Collections.IDictionary]) { $rows[$i] = @{ Value = $rows[$i] } }
    foreach ($name in $rows[$i].get_Keys()) { $columns[$name] = $name }
}
if (-not $columns.get_Count()) { return '' }
$rows.Insert(0, $columns)
$lines = foreach ($row in $rows) {
    $cells = foreach ($name in $columns.get_Keys()) {
        $cell = $row[$name]
        if ($cell -is [Collections.ICollection]) { $cell = ConvertTo-Text $cell }
        '"' + ([string] $cell).Replace('"', '""') + '"'
    }
    ($cells -join ',') + "`r`n"
}
-join $lines
