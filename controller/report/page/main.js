// Joins the parts, and owns the controls that they share.

class Page {
  constructor(data) {
    const find = (names) => this.find(names);
    this.profile = new Profile(data);
    this.timeline = new Timeline(data, () => this.sum());
    this.flame = new Flame(this.profile);
    this.top = new TopTable(this.profile, data, find);
    this.isInverted = false;
    showHeader(data);
    showVerdicts(data, find);
    setChildren(byId("weight"), data.weights.map((weight) => element("option", { value: weight }, weightPhrase(weight))));
    byId("weight").value = data.weight;
    byId("width-label").hidden = !data.base;
    this.followTheme();
    this.sum();
    this.timeline.draw(data.weight);
    this.listenToControls();
    this.listenToShortcuts();
    this.followWidth();
  }

  sum() {
    this.sums = this.profile.sum(byId("weight").value, this.timeline.range);
    this.top.show(this.sums);
    this.showFlame();
    setChildren(byId("verdict-scope"), !this.timeline.isWhole && "of the whole time, not the window");
  }

  showFlame() {
    this.flame.show(this.sums, this.isInverted, byId("width").value);
  }

  reweigh() {
    this.sum();
    this.timeline.draw(this.sums.weight);
  }

  invert() {
    this.isInverted = !this.isInverted;
    byId("invert").setAttribute("aria-pressed", this.isInverted);
    this.showFlame();
  }

  search() {
    const query = byId("search").value;
    const matches = query ? matchLabels(this.profile.names, query) : null;
    this.flame.search(matches);
    this.flame.paint();
    this.top.search(matches);
  }

  // Mark the frames with exactly one of NAMES, and go to the heaviest.
  find(names) {
    byId("search").value = names[0];
    this.top.search(null);
    this.flame.search(Uint8Array.from(this.profile.names, (name) => names.includes(name)));
    this.flame.paint();
    this.flame.goToMatch();
  }

  followTheme() {
    const system = matchMedia("(prefers-color-scheme: dark)");
    const { classList } = document.documentElement;
    const choose = (isDark) => {
      classList.toggle("dark", isDark);
      byId("theme").setAttribute("aria-pressed", isDark);
      if (this.sums) this.flame.draw();
    };
    choose(system.matches);
    system.addEventListener("change", () => choose(system.matches));
    byId("theme").addEventListener("click", () => choose(!classList.contains("dark")));
  }

  followWidth() {
    window.addEventListener("resize", () => {
      this.flame.draw();
      this.timeline.draw(this.sums.weight);
    });
  }

  listenToControls() {
    byId("weight").addEventListener("change", () => this.reweigh());
    byId("width").addEventListener("change", () => this.showFlame());
    byId("invert").addEventListener("click", () => this.invert());
    byId("show-keys").addEventListener("click", () => byId("keys").showModal());
    byId("search").addEventListener("input", () => this.search());
    onKeys(byId("search"), {
      Enter: () => this.flame.goToMatch(),
      Escape: () => {
        byId("search").value = "";
        this.search();
        byId("flame").focus();
      },
    });
  }

  listenToShortcuts() {
    const weight = byId("weight");
    const shortcut = (action) => (event) => !event.target.closest("input, select, dialog") && action();
    onKeys(document.body, {
      "/": shortcut(() => {
        byId("search").focus();
        byId("search").select();
      }),
      "?": shortcut(() => byId("keys").showModal()),
      f: shortcut(() => byId("flame").focus()),
      t: shortcut(() => byId("from").focus()),
      i: shortcut(() => this.invert()),
      w: shortcut(() => {
        weight.selectedIndex = (weight.selectedIndex + 1) % weight.length;
        this.reweigh();
      }),
    });
  }
}

new Page(JSON.parse(byId("data").textContent));
