# shellcheck shell=bash
# Real programs do what they do unprobed while the gate is on every xml* function of libxml2.
# Plain build only: what is tested here runs in the target.

# shellcheck source=gate.sh
source "$ROOT/tests/e2e/gate.sh"

# check_unchanged EVERY COMMAND...: sample every EVERYth hit of a command that prints, complains
# and fails.
check_unchanged() {
    local unprobed=0 probed reached
    "${@:2}" >expected.out 2>expected.err || unprobed=$?
    assert_between 1 10 "$unprobed" "the unprobed status"
    [[ -s expected.out && -s expected.err ]] || fail "the unprobed run left a stream empty"
    run_bpsample -q --engine gate -f 'xml*' -n "$1" -- "${@:2}"
    assert_eq "$unprobed" "$STATUS" "the probed status"
    cmp expected.out out || fail "the output differs"
    assert_eq "$(<expected.err)" "$(grep -av '^bpsample: ' err)" "the program's errors"
    probed=$(sed -n 's/^bpsample: sampling xml\* (\([0-9]*\) functions).*/\1/p' err)
    assert_between 1000 4096 "$probed" "probed functions"
    reached=$("$BPSAMPLE" --folded | sed 's/.*;//; s/ [0-9]*$//' | sort -u | grep -c '^xml')
    assert_between 100 "$probed" "$reached" "functions that were sampled"
}

# good.xml is valid by its DTD and by shop.xsd, bad.xml by neither, and broken.xml is not XML.
write_documents() {
    local doctype='<!DOCTYPE shop [<!ELEMENT shop (item+)> <!ELEMENT item (#PCDATA)>
        <!ATTLIST item id ID #REQUIRED price CDATA "1"> <!ENTITY e "caf&#233;">]>'
    {
        echo "$doctype<shop><!-- stock -->"
        printf '<item id="i%d" price="%d.5">&e; <![CDATA[<raw>]]></item>\n' {1..40}
        echo '</shop>'
    } >good.xml
    echo "$doctype<shop><item id='a' price='free'/><item id='a'/><other/></shop>" >bad.xml
    echo '<shop><item id=1>&nothing;</shop>' >broken.xml
    cat >shop.xsd <<'END'
<schema xmlns="http://www.w3.org/2001/XMLSchema"><element name="shop"><complexType><sequence>
<element name="item" maxOccurs="unbounded"><complexType mixed="true">
<attribute name="id"><simpleType><restriction base="string"><pattern value="i\d+"/>
</restriction></simpleType></attribute><attribute name="price" type="decimal"/>
</complexType></element></sequence></complexType></element></schema>
END
}

test_xmllint_with_many_options() {
    need xmllint
    write_documents
    check_unchanged 1 xmllint --nonet --recover --valid --noent --dtdattr --xinclude \
        --schema shop.xsd --format --encode ISO-8859-1 good.xml broken.xml bad.xml
    assert_accounted
}

test_php_with_dom() {
    need php
    php -r 'exit(class_exists("DOMText") ? 0 : 1);' || missing "PHP's DOM extension"
    write_documents
    cat >edit.php <<'END'
<?php
libxml_use_internal_errors(true);
$document = new DOMDocument();
$document->load('good.xml', LIBXML_NOENT | LIBXML_NONET);
foreach ((new DOMXPath($document))->query('//item[@price > 20]') as $item) {
    $copy = $item->parentNode->appendChild($item->cloneNode(true));
    $copy->setAttributeNS('urn:shop', 's:sold', 'yes');
    $item->replaceChild(new DOMText('gone & <away>'), $item->firstChild);
}
var_dump($document->validate(), $document->schemaValidate('shop.xsd'));
echo $document->saveXML(), $document->C14N(), $document->saveHTML();
foreach (libxml_get_errors() as $error) {
    fwrite(STDERR, $error->message);
}
exit(7);
END
    check_unchanged 2 php edit.php
}
