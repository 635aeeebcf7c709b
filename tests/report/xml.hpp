#pragma once

#include <map>
#include <memory>
#include <ranges>
#include <stdexcept>
#include <string>
#include <vector>

#include <expat.h>

namespace lockstep::testing {

struct Element {
  std::string tag;
  std::map<std::string, std::string> attributes;
  std::string text;
  std::vector<Element> children;

  // At any depth.
  [[nodiscard]] std::vector<Element> all(const std::string& wanted) const {
    std::vector<Element> found;
    for (std::vector<const Element*> left = {this}; !left.empty();) {
      const Element* element = left.back();
      left.pop_back();
      if (element->tag == wanted) found.push_back(*element);
      for (const Element& child : std::views::reverse(element->children)) left.push_back(&child);
    }
    return found;
  }
};

// The root element. Throws unless the document is well formed.
inline Element parse_xml(const std::string& xml) {
  using Open = std::vector<Element>;
  Open open(1);
  const std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser(XML_ParserCreate(nullptr),
                                                                            XML_ParserFree);
  XML_SetUserData(parser.get(), &open);
  XML_SetStartElementHandler(parser.get(), [](void* data, const char* tag, const char** pairs) {
    Element& element = static_cast<Open*>(data)->emplace_back();
    element.tag = tag;
    for (; *pairs != nullptr; pairs += 2) element.attributes[pairs[0]] = pairs[1];
  });
  XML_SetEndElementHandler(parser.get(), [](void* data, const char*) {
    Open& stack = *static_cast<Open*>(data);
    stack[stack.size() - 2].children.push_back(std::move(stack.back()));
    stack.pop_back();
  });
  XML_SetCharacterDataHandler(parser.get(), [](void* data, const char* text, int length) {
    static_cast<Open*>(data)->back().text.append(text, static_cast<std::size_t>(length));
  });
  if (XML_Parse(parser.get(), xml.data(), static_cast<int>(xml.size()), 1) != XML_STATUS_OK)
    throw std::runtime_error(std::string(XML_ErrorString(XML_GetErrorCode(parser.get()))) + " in:\n" + xml);
  return open.front().children.at(0);
}

}  // namespace lockstep::testing
