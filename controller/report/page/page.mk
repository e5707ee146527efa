# The page of --html: page.html with its style and scripts in it, as the C string html_page.

PAGE := controller/report/page
PAGE_OUT := $(OUT)/obj/page
PAGE_SCRIPTS := $(patsubst %,$(PAGE)/%.js, \
    format dom profile header verdicts chart timeline tree paint flame top main)
EXTRA_OBJECTS += $(PAGE_OUT)/page.o

# $(call page_hash,FILE): how the page's Content-Security-Policy names the element that holds FILE.
page_hash = sha256-$$(env printf "$$({ echo; cat $1; } | sha256sum | \
    sed 's/ .*//; s/../\\x&/g')" | base64)

$(PAGE_OUT)/page.html: $(PAGE)/page.html $(PAGE)/page.css $(PAGE_SCRIPTS) $(PAGE)/page.mk
	@mkdir -p $(@D)
	cat $(PAGE_SCRIPTS) >$(@D)/page.js
	sed -e "s|@STYLE_HASH@|$(call page_hash,$(PAGE)/page.css)|" \
	    -e "s|@SCRIPT_HASH@|$(call page_hash,$(@D)/page.js)|" \
	    -e '/^<style>$$/r $(PAGE)/page.css' -e '/^<script>$$/r $(@D)/page.js' $< >$@

$(PAGE_OUT)/page.o: $(PAGE)/embed.S $(PAGE_OUT)/page.html
	$(CC) $(CFLAGS) -DPAGE='"$(PAGE_OUT)/page.html"' -c -o $@ $<
