// A link to another card leads to the section that is being read.
for (const link of document.querySelectorAll(".cards a")) {
  link.addEventListener("click", () => {
    const headings = [...document.querySelectorAll("main h2[id]")];
    const current = headings.findLast((each) => each.getBoundingClientRect().top < innerHeight / 3);
    link.hash = current ? current.id : "";
  });
}
