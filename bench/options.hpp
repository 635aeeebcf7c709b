#pragma once

#include <iostream>

#include <boost/program_options.hpp>

namespace lockstep::bench {

// False if it has shown the help instead.
inline bool read_options(int count, char** words, boost::program_options::options_description& options) {
  namespace po = boost::program_options;
  options.add_options()("help", "show this");
  po::variables_map given;
  const po::positional_options_description no_positionals;
  po::store(po::command_line_parser(count, words).options(options).positional(no_positionals).run(), given);
  po::notify(given);
  if (given.contains("help")) std::cout << options;
  return !given.contains("help");
}

}  // namespace lockstep::bench
